#!/bin/sh
# moved_whole.sh UMA WATCH JEMALLOC COMMAND...: COMMAND must succeed under `uma run`, load JEMALLOC,
# and get no block from it. WATCH is the library that sees to that.
set -eu
uma=$1 watch=$2 jemalloc=$3
shift 3

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
WATCH_LOG=$WORK/blocks
WATCH_MALLCTL=$(nm --dynamic "$jemalloc" | awk '$3 == "mallctl" { print $1 }')
export WORK WATCH_LOG WATCH_MALLCTL

fail() {
	echo "$0: $1" >&2
	exit 1
}

: >"$WATCH_LOG"
LD_PRELOAD=$watch:$jemalloc ls / >/dev/null
grep -q block "$WATCH_LOG" || fail "the watch misses blocks"

: >"$WATCH_LOG"
LD_PRELOAD=$watch "$uma" run -- "$@" || fail "failed on libuma"
grep -q watched "$WATCH_LOG" || fail "jemalloc was not loaded"
! grep -q block "$WATCH_LOG" || fail "jemalloc handed out a block"
