#!/usr/bin/env bash
# Builds for other platforms, each in build/TARGET. tests/platforms checks the results.
# usage: cross.sh [TARGET]...      (default: musl aarch64 macos-arm64 macos-x86_64)
#   musl           the library for musl programs, copied to build/lib/libtrace-musl.so
#   aarch64        the library for aarch64 Linux
#   aarch64-full   that library and the command
#   alpine         the musl library as libtrace.so, and a static command, which needs no libc
#   macos-arm64    the library and the command
#   macos-x86_64   likewise
#   release-CPU    what scripts/release.sh packs, in build/release/CPU
# These only unpack another system for the tests, in build/roots/TARGET:
#   glibc-2.17, bullseye, trixie, sid
# The commands are not optimised, unless CROSS_BUILD_TYPE=Release. ZIG names a zig 0.15 to use.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build
root=$build/aarch64-root

fail() { echo "cross.sh: $*" >&2; exit 2; }

find_zig() {
  if [ -n "${ZIG:-}" ]; then
    mkdir -p "$build/zig/bin"
    [ "$ZIG" -ef "$build/zig/bin/zig" ] || ln -sf "$(command -v "$ZIG")" "$build/zig/bin/zig"
  elif [ ! -x "$build/zig/bin/zig" ]; then
    command -v micromamba >/dev/null || fail "zig is missing. Set ZIG to its path, or install micromamba to fetch it."
    micromamba create --yes --quiet --prefix "$build/zig" --channel conda-forge 'zig=0.15'
  fi
}

# The libraries of scripts/packages/build/, and what the tests run under the emulator.
unpack_arm64_packages() {
  local libraries
  mapfile -t libraries < <(awk '/^(lib|zlib).*-dev/ {print $1}' scripts/packages/build/*.txt | sort -u)
  scripts/unpack_debian.sh "$root" this arm64 dash libstdc++6 libjemalloc-dev "${libraries[@]}"
}

# unpack_glibc VERSION: conda-forge's copy of CentOS's glibc, with its headers, as build/roots/glibc-VERSION
unpack_glibc() {
  local place=$build/roots/glibc-$1
  [ ! -e "$place" ] || return 0
  command -v micromamba >/dev/null || fail "micromamba is missing, which fetches glibc $1."
  micromamba create --yes --quiet --prefix "$place.conda" --channel conda-forge "sysroot_linux-64=$1" libgcc libstdcxx
  # These two are built for glibc 2.17 too.
  cp -L "$place.conda"/lib/{libgcc_s.so.1,libstdc++.so.6} "$place.conda/x86_64-conda-linux-gnu/sysroot/lib64"
  ln -s "glibc-$1.conda/x86_64-conda-linux-gnu/sysroot" "$place"
}

# compile TARGET CMAKE_OPTION...
compile() {
  local folder=$build/$1
  shift
  # A native build has bundled the page already.
  local bundle=$build/viewer/page/bundle.cpp
  [ -f "$bundle" ] && [[ $folder != */release/* ]] || bundle=
  cmake -B "$folder" -G Ninja --log-level=WARNING --no-warn-unused-cli -DTRACELENS_TESTS=OFF \
    -DTRACELENS_UNITY=ON ${CI:+-DCMAKE_COMPILE_WARNING_AS_ERROR=ON} \
    -DCMAKE_BUILD_TYPE="${CROSS_BUILD_TYPE:-None}" -DTRACELENS_PAGE_BUNDLE="$bundle" "$@"
  cmake --build "$folder"
}

with_zig() {
  find_zig
  compile "$1" --toolchain "$PWD/cmake/toolchains/zig.cmake" -DZIG="$build/zig/bin/zig" -DZIG_TARGET="$2" "${@:3}"
}

with_gcc() {
  unpack_arm64_packages
  compile "$1" --toolchain "$PWD/cmake/toolchains/aarch64-linux.cmake" -DCMAKE_FIND_ROOT_PATH="$root" "${@:2}"
}

# build_release CPU
build_release() {
  find_zig
  local musl=(-DTRACELENS_LIBRARY_ONLY=ON)
  if [ "$1" = "$(uname -m)" ]; then
    compile "release/$1" -DTRACELENS_STATIC=ON
  elif [ "$1" = aarch64 ]; then
    with_gcc "release/$1" -DTRACELENS_STATIC=ON
    musl+=(-DTRACELENS_INCLUDE_unwind="$root/usr/include/aarch64-linux-gnu")
  else
    fail "the release for $1 must be built on such a machine."
  fi
  with_zig "release/$1-musl" "$1-linux-musl" "${musl[@]}"
  install -C "$build/release/$1-musl/lib/libtrace.so" "$build/release/$1/lib/libtrace-musl.so"
}

[ $# -gt 0 ] || set -- musl aarch64 macos-arm64 macos-x86_64
for target in "$@"; do
  case $target in
    musl)
      with_zig musl "$(uname -m)-linux-musl" -DTRACELENS_LIBRARY_ONLY=ON
      install -CD build/musl/lib/libtrace.so build/lib/libtrace-musl.so
      ;;
    aarch64)
      with_gcc aarch64 -DTRACELENS_LIBRARY_ONLY=ON
      # Under qemu-user it starts the native collector.
      ln -sfn ../bin build/aarch64/bin
      ;;
    aarch64-full) with_gcc aarch64-full ;;
    alpine)
      scripts/cross.sh musl
      # Naming the system makes it a cross build, whose dependencies are header-only.
      compile alpine -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$(uname -m)" \
        -DTRACELENS_STATIC_WITH_LIBRARY="$build/lib/libtrace-musl.so"
      ;;
    release-x86_64 | release-aarch64) build_release "${target#release-}" ;;
    glibc-2.17) unpack_glibc 2.17 ;;
    bullseye | trixie | sid)
      scripts/unpack_debian.sh "$build/roots/$target" "$target" "$(dpkg --print-architecture)" dash sqlite3
      ;;
    macos-arm64) with_zig macos-arm64 aarch64-macos.12.0 ;;
    macos-x86_64) with_zig macos-x86_64 x86_64-macos.12.0 ;;
    *) fail "no target '$target'. They are listed at the top of this script." ;;
  esac
done
