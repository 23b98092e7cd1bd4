#!/bin/sh
# toulbar2.sh SOLVER: finds the cheapest way to place 10 queens, of which one is made cheapest, and
# then counts them all.
set -eu
solver=$1 known='1 3 5 7 9 0 2 4 6 8'

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The WCSP format: a header, the domains, then each cost function with its exceptional tuples.
awk -v known="$known" 'BEGIN {
	n = split(known, column)
	print "queens", n, n, n + n * (n - 1) / 2, 1000
	for (i = 0; i < n; i++)
		print n
	for (i = 0; i < n; i++) {
		print 1, i, 2, 1
		print column[i + 1], 1
		for (j = i + 1; j < n; j++) {
			print 2, i, j, 0, n + 2 * (n - (j - i))
			for (a = 0; a < n; a++)
				for (b = 0; b < n; b++)
					if (a == b || a - b == j - i || b - a == j - i)
						print a, b, 1000
		}
	}
}' >queens.wcsp

"$solver" queens.wcsp -w=solution >log
grep -o '^Optimum: 10 ' log
[ "$(xargs <solution)" = "$known" ]

"$solver" queens.wcsp -a >log
grep 'Number of solutions *: *= *724$' log
