#!/bin/sh
# coverage.sh: builds in build-coverage, runs the tests, and prints the share of the library's lines
# that they reach. Fails below 90%. Needs gcc and gcovr.
set -eu
cd "$(dirname "$0")/.."

build="build-coverage"
# gcov's own names would join the libraries' exports.
cmake -B $build -DCMAKE_BUILD_TYPE=Coverage -DUMA_BENCH=OFF -DCLANG=OFF \
	-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--exclude-libs,libgcov.a \
	-DCMAKE_CXX_FLAGS=--coverage -DCMAKE_C_FLAGS="--coverage -fprofile-update=atomic -O1 -DNDEBUG -foptimize-sibling-calls"
cmake --build $build --parallel "$(nproc)"
find $build -name '*.gcda' -delete
ctest --test-dir $build --parallel "$(nproc)" --exclude-regex '^model_'
# Children that fork in the middle of a function leave a few negative counts.
gcovr --gcov-ignore-parse-errors --filter src/ --exclude src/cli/ --print-summary \
	--fail-under-line 90 $build/src
