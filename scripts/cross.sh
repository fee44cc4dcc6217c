#!/usr/bin/env bash
# Builds for other platforms, each in build/TARGET, after scripts/build.sh. tests/platforms checks the results.
# usage: cross.sh [TARGET]...      (default: all but aarch64-full and alpine)
#   musl           the library for musl programs, copied to build/lib/libtrace-musl.so
#   aarch64        the library for aarch64 Linux
#   aarch64-full   that library and the command
#   alpine         the musl library as libtrace.so, and a static command, which needs no libc
#   macos-arm64    the library and the command
#   macos-x86_64   likewise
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

# Unpacks Debian's arm64 packages, with package lists of its own, so that the system's apt is left as it is.
unpack_arm64_packages() {
  local packages=(dash libc6 libgcc-s1 libstdc++6 libunwind8 libunwind-dev libdw1 libdw-dev libelf1 libelf-dev
    libdeflate0 libdeflate-dev libiberty-dev liblzma5 libbz2-1.0 zlib1g)
  if grep -qsxF "${packages[*]}" "$root/done"; then return 0; fi
  # Debian 13 renamed these two.
  local names=("${packages[@]}")
  if apt-cache show libdw1t64 >/dev/null 2>&1; then
    names=("${names[@]/%libdw1/libdw1t64}")
    names=("${names[@]/%libelf1/libelf1t64}")
  fi
  mkdir -p "$root"/apt/{lists/partial,cache}
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$root/apt/lists" -o Dir::Cache="$root/apt/cache" -o Dir::State::Status=/dev/null)
  "${apt[@]}" update
  (cd "$root/apt" && "${apt[@]}" download "${names[@]}")
  for package in "$root"/apt/*.deb; do dpkg -x "$package" "$root"; done
  rm -r "$root/apt"
  # From Debian 13 on, packages put nothing in /lib, where programs still look for the loader.
  [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
  echo "${packages[*]}" >"$root/done"
}

# compile TARGET CMAKE_OPTION...
compile() {
  local folder=$build/$1
  shift
  cmake -B "$folder" -G Ninja --log-level=WARNING --no-warn-unused-cli -DTRACELENS_TESTS=OFF \
    -DTRACELENS_UNITY=ON ${CI:+-DCMAKE_COMPILE_WARNING_AS_ERROR=ON} \
    -DCMAKE_BUILD_TYPE="${CROSS_BUILD_TYPE:-None}" -DTRACELENS_PAGE_BUNDLE="$build/viewer/page/bundle.cpp" "$@"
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

[ -f build/viewer/page/bundle.cpp ] || fail "there is no native build. Run scripts/build.sh first."
[ $# -gt 0 ] || set -- musl aarch64 macos-arm64 macos-x86_64
for target in "$@"; do
  case $target in
    musl)
      with_zig musl "$(uname -m)-linux-musl" -DTRACELENS_LIBRARY_ONLY=ON
      install -C build/musl/lib/libtrace.so build/lib/libtrace-musl.so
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
    macos-arm64) with_zig macos-arm64 aarch64-macos.11.0 ;;
    macos-x86_64) with_zig macos-x86_64 x86_64-macos.11.0 ;;
    *) fail "no target '$target'. Name musl, aarch64, aarch64-full, alpine, macos-arm64 or macos-x86_64." ;;
  esac
done
