#!/bin/bash
# mutate.sh [FIRST [LAST]]: breaks a copy of the source in each of the ways in mutants.txt, and names
# the first test that fails. Fails if a mutant survives or no longer fits the source.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$PWD/build-mutants
# The quick tests of the library, in the order in which they are tried.
tests=(pool corner calls hazard storm fault zone callback keg limit drain smr kmalloc misuse numa
	budget policy_pressure policy_reuse policy_order malloc_uma_names shard idle huge helper)
status=0 number=0

first_failure() {
	for test in "${tests[@]}"; do
		cmake --build "$copy/build" --target "${test}_test" </dev/null >"$copy/log" || return
		if ! timeout 20 ctest --test-dir "$copy/build" --no-tests=error \
			--tests-regex "^$test(_on_two_nodes)?\$" </dev/null >"$copy/log" 2>&1; then
			echo "$test"
			return
		fi
	done
}

mkdir -p "$copy"
git ls-files -z | xargs -0 cp --archive --update --parents --target-directory="$copy"
cmake -S "$copy" -B "$copy/build" -G Ninja -DUMA_BENCH=OFF >/dev/null
if (($# == 0)) && [[ -n $(first_failure) ]]; then
	echo "A test fails without any mutant; see $copy/log" >&2
	exit 1
fi

while IFS=$'\t' read -r file old new; do
	[[ $file == \#* ]] && continue
	((++number >= ${1:-1} && number <= ${2:-${1:-number}})) || continue
	text=$(<"$file")
	printf '%s\n' "${text/"$old"/"$new"}" >"$copy/$file"
	if [[ $text != *"$old"* ]] || ! killer=$(first_failure); then
		verdict="DOES NOT FIT" status=1
	elif [[ -z $killer ]]; then
		verdict="SURVIVED" status=1
	else
		verdict="caught by $killer"
	fi
	cp "$file" "$copy/$file"
	echo "$number $file: $verdict"
done <test/mutants.txt
exit $status
