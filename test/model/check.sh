#!/bin/sh
# check.sh SPIN CC MODEL: an exhaustive search of MODEL must find nothing.
# check.sh SPIN CC MODEL VARIANT VIOLATION: with VARIANT defined, it must find VIOLATION.
set -eu
spin=$1 cc=$2 model=$3 variant=${4-} violation=${5-}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$model")"/*.pml "$work"
cd "$work"

"$spin" ${variant:+"-D$variant"} -a "$(basename "$model")"
"$cc" -w -DSAFETY -DMEMLIM=1024 -o pan pan.c
./pan -n -w22 | tee report

if [ -n "$variant" ]; then
	grep -q "^pan:1: $violation" report
else
	grep -q 'errors: 0$' report
	if grep -q -e 'Search not completed' -e 'depth too small' report; then exit 1; fi
fi
