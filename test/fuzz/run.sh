#!/bin/sh
# run.sh FUZZER [LIBFUZZER-OPTION...]: runs a fuzzer from its seeds, which it leaves as they are.
# An input that fails is saved in the current directory.
set -eu

fuzzer=$1
shift
seeds=$(dirname "$0")/seeds/$(basename "$fuzzer" _fuzzer)
corpus=$(mktemp -d)
trap 'rm -r "$corpus"' EXIT
"$fuzzer" -seed="${UMA_TEST_SEED:-1}" -max_len=30000 -timeout=10 -verbosity=0 \
	-print_final_stats=1 "$@" "$corpus" "$seeds"
