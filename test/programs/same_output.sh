#!/bin/sh
# same_output.sh UMA COMMAND...: COMMAND must succeed and print the same on glibc's malloc as under
# `uma run`, where the loader must have bound every process's malloc to libuma.
set -eu
uma=$1
shift

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "$0: $1" >&2
	exit 1
}

# Preloading libc puts its malloc ahead of one that the program links, as Debian's Redis does.
LD_PRELOAD=libc.so.6 "$@" >"$work/glibc" || fail "failed on glibc"
"$uma" run -- env LD_DEBUG=bindings LD_DEBUG_OUTPUT="$work/bindings" "$@" >"$work/libuma" ||
	fail "failed on libuma"

[ -s "$work/glibc" ] || fail "printed nothing"
cmp "$work/glibc" "$work/libuma" || fail "the outputs differ"
for log in "$work"/bindings.*; do
	grep -q " to .*/libuma_malloc\.so.*symbol \`malloc'" "$log" ||
		fail "a process did not run on libuma: $(head -n 1 "$log")"
done
echo "the same $(wc -c <"$work/glibc") bytes"
