#!/bin/sh
# unprivileged.sh LIBRARY COMMAND...: runs COMMAND as a user other than root. That user may not be able
# to reach the build, so LIBRARY and each word that names a file are copied to where it can.
set -eu
library=$1
shift
[ "$(id -u)" = 0 ] || exec "$@"

as_nobody() {
	setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
}

# A user namespace may have no user but root.
as_nobody true || exit 77

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$library" "$work"
for word; do
	shift
	if [ -f "$word" ]; then
		cp "$word" "$work"
		word=$work/$(basename "$word")
	fi
	set -- "$@" "$word"
done
chmod -R a+rX "$work"
cd "$work"
as_nobody "$@"
