#!/bin/bash
# exports.sh CC NM LIBRARY HEADINGS: LIBRARY must export what the headers declare, what uma(3) lists
# under the HEADINGS, and nothing else; libuma's names with their version, and libc's without.
set -euo pipefail
cc=$1 nm=$2 library=$3 headings=$4
root=$(dirname "$0")/../..

# The functions of cache.h are static.
declared() {
	cat "$root"/include/uma/*.h | "$cc" -E -P -DUMA_NO_INLINE -I "$root/include" -x c - |
		grep -oE '\b((uma|smr)_\w+\(|UMA_M_\w+)' | tr -d '(' | grep -v '^uma_cache_'
}

listed() {
	sed -n "/^\.S/h; G; s/^\.B \(.*\)\n\.SS \($headings\).*/\1/p" "$root/docs/man/uma.3.in" |
		tr ' ' '\n'
}

documented=$({ declared && listed; } | sed -E 's/^(uma|smr|UMA)_.*/&@@UMA_0/' | sort -u)
# Absolute symbols name the versions themselves.
exported=$("$nm" --dynamic --defined-only "$library" | awk '$2 != "A" { print $3 }' |
	sed 's/@@UMA_0\..*/@@UMA_0/' | sort)
if [[ $documented != "$exported" ]]; then
	echo "Not exported: $(grep -vxFe "$exported" <<<"$documented")"
	echo "Not documented: $(grep -vxFe "$documented" <<<"$exported")"
	exit 1
fi
echo "$(wc -l <<<"$exported") names"
