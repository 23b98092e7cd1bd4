#!/bin/bash
# consumers.sh BUILD: installs BUILD and uses it in each way that docs/installing.md gives, outside
# the checkout. FetchContent gets the last commit.
set -euo pipefail
build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$root/test/package/consumer" .
passed=0

# check WHAT COMMAND...
check() {
	if ! "${@:2}" >log 2>&1; then
		cat log
		echo "FAILED: $1"
		exit 1
	fi
	echo "ok: $1"
	passed=$((passed + 1))
}

# says TEXT COMMAND...
says() {
	[[ $(UMA_CONF=memory_limit=16M "${@:2}") == "$1" ]]
}

# are_linked shared|static DIRECTORY
are_linked() {
	local found=static

	[[ $(readelf --dynamic "$2/zones" "$2/unaware") != *libuma* ]] || found=shared
	[[ $found == "$1" ]] && "$2/zones" && says limited "$2/unaware" && "$2/unaware" | grep -x fits
}

# with_cmake shared|static DIRECTORY OPTION...
with_cmake() {
	cmake -G Ninja -S consumer -B "$2" -DUMA_USE_STATIC_LIBS="${1/shared/OFF}" "${@:3}" &&
		cmake --build "$2" && are_linked "$1" "$2"
}

# with_pkg_config shared|static BEFORE AFTER: the flags go around those of pkg-config.
# shellcheck disable=SC2046,SC2086 # Lists of flags.
with_pkg_config() {
	local query="pkg-config --cflags --libs --${1/shared/print-errors}"

	gcc -std=c11 -Wl,--as-needed consumer/zones.c $2 $($query uma) $3 -o zones &&
		g++ -flto -Wl,--as-needed consumer/unaware.cc $2 $($query uma-malloc) $3 -o unaware &&
		are_linked "$1" .
}

# shellcheck disable=SC2046 # A list of flags.
kernel_code_runs() {
	gcc -std=gnu17 -nostdinc -ffreestanding -Werror "$root/test/api/kernel/subsystem.c" \
		$(pkg-config --cflags --libs uma-kernel) -I "$root/test/api/kernel" \
		-Wl,-rpath,"$PKG_CONFIG_PATH/.." -o subsystem && ./subsystem
}

each_header_compiles_alone() {
	local header strict=(-fsyntax-only -Wall -Wextra -Wconversion -Wpedantic -Werror)

	for header in "$prefix"/include/uma/*; do
		echo "#include <uma/${header##*/}>" >alone
		g++ -std=c++17 "${strict[@]}" -I "$prefix/include" -x c++ alone || return
		[[ $header == *.hpp ]] ||
			gcc -std=c11 "${strict[@]}" -I "$prefix/include" -x c alone || return
	done
}

# mentions PAGE WORD...
mentions() {
	local text word

	text=$(MANWIDTH=80 man --warnings -M "$prefix/share/man" "$1" 2>warnings) &&
		! grep . warnings && (($# > 1)) || return
	for word in "${@:2}"; do
		grep -qwe "$word" <<<"$text" || { echo "$1 lacks $word" && return 1; }
	done
}

the_manual_is_complete() {
	local header page names

	"$prefix/bin/uma" --help >help
	mapfile -t names < <(grep -oP '^uma \K\w+|^ .*\K--[a-z][a-z-]+' help)
	mentions uma.1 "${names[@]}" && mentions uma.3 malloc_trim || return
	mapfile -t names < <(grep -oP '^  \K\w+(?=:)' help)
	mentions uma-settings.7 "${names[@]}" || return
	for header in "$prefix"/include/uma/*.h; do
		page=uma_$(basename "$header" .h).3
		mapfile -t names < <(grep -oP '^\w.*?\b\K(uma|smr)_\w+(?=\()' "$header")
		[[ $page == uma_cache.3 ]] || mentions "${page/uma_uma/uma_zone}" "${names[@]}" || return
	done
}

the_debian_package_works() {
	cpack --config "$build/CPackConfig.cmake" -B deb && dpkg-deb --extract deb/libuma_*.deb root &&
		dpkg-deb --field deb/libuma_*.deb Depends | grep libc6 &&
		says limited root/usr/bin/uma run ./plain &&
		with_cmake shared from-deb -DCMAKE_PREFIX_PATH="$work/root/usr"
}

prefix=$work/moved
check "cmake --install" cmake --install "$build" --prefix "$work/installed"
mv installed "$prefix"
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name uma.pc)")
export PKG_CONFIG_PATH

g++ consumer/unaware.cc -o plain
check "without libuma the limit has no effect" says fits ./plain
check "the installed uma" says limited "$prefix/bin/uma" run ./plain
check "headers" each_header_compiles_alone
check "manual pages" the_manual_is_complete
check "pkg-config, shared" with_pkg_config shared "" "-Wl,-rpath,$PKG_CONFIG_PATH/.."
check "pkg-config, archives" with_pkg_config static -Wl,-Bstatic -Wl,-Bdynamic
check "pkg-config, static program" with_pkg_config static -static ""
check "pkg-config, kernel code" kernel_code_runs
for kind in shared static; do
	check "find_package, $kind" with_cmake $kind found -DCMAKE_PREFIX_PATH="$prefix"
	check "FetchContent, $kind" with_cmake $kind fetched -DUMA_GIT="file://$root" \
		-DUMA_COMMIT="$(git -C "$root" rev-parse HEAD)"
done
check "Debian package" the_debian_package_works
echo "$passed passed, 0 failed"
