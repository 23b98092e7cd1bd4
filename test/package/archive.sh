#!/bin/bash
# archive.sh NM [ARCHIVE SHARED]...: a program that links ARCHIVE may use any name that SHARED hides.
set -euo pipefail
nm=$1

names() {
	"$nm" --defined-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }' | sort -u
}

for ((i = 2; i < $#; i += 2)); do
	archive=${!i} shared=${*:i+1:1}
	# Each dynamic program has a pthread_atfork of its own, from glibc.
	defined=$(names --extern-only "$archive" | grep -vx pthread_atfork)
	grep -qx uma_zcreate <<<"$defined"
	if grep -vxFe "$(names --dynamic "$shared")" <<<"$defined"; then
		echo "$archive defines these names" >&2
		exit 1
	fi
done
