#!/bin/sh
# same_output.sh LAUNCHER UMA COMMAND...: COMMAND must succeed and print the same on its usual malloc as
# under `uma run`, where the loader must have bound every process's malloc to libuma. LAUNCHER starts both.
set -eu
launcher=$1 uma=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "$0: $1" >&2
	exit 1
}

"$launcher" "$@" >"$work/usual" || fail "failed without libuma"
"$launcher" "$uma" run -- env LD_DEBUG=bindings LD_DEBUG_OUTPUT="$work/bindings" "$@" \
	>"$work/libuma" || fail "failed on libuma"

[ -s "$work/usual" ] || fail "printed nothing"
cmp "$work/usual" "$work/libuma" || fail "the outputs differ"
for log in "$work"/bindings.*; do
	grep -q " to .*/libuma_malloc\.so.*symbol \`malloc'" "$log" ||
		fail "a process did not run on libuma: $(head -n 1 "$log")"
done
echo "the same $(wc -c <"$work/usual") bytes"
