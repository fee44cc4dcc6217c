#!/usr/bin/env bash
# Makes build/release/tracelens-VERSION-linux-CPU.tar.gz, which works in any Linux image of that CPU. It holds a static
# command, the library for glibc 2.17 and later, and the library for musl.
# usage: release.sh [CPU]...      (x86_64 or aarch64; default: this machine's)
# It runs on Debian 12 or 13, and needs zig for the musl library: see cross.sh. x86-64 can also build for aarch64.
set -euo pipefail
cd "$(dirname "$0")/.."
top=$PWD/build/release
version=$(sed -n 's/^project(tracelens VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)

fail() { echo "release.sh: $*" >&2; exit 2; }

# The licences of what the command has linked in.
copy_licences() {
  local package
  for package in libc6-dev libstdc++6 $(awk '/-dev/ {print $1}' scripts/packages/build/*.txt); do
    [ ! -f "/usr/share/doc/$package/copyright" ] || install -Dm644 "/usr/share/doc/$package/copyright" "$1/$package"
  done
}

# pack CPU
pack() {
  local name=tracelens-$version-linux-$1
  local tree=$top/$name
  rm -rf "$tree"
  cmake --install "$top/$1" --prefix "$tree" >/dev/null
  # The libraries keep their symbols, for a debugger that finds them in a stack.
  "$1-linux-gnu-strip" "$tree/bin/tracelens"
  copy_licences "$tree/share/doc/tracelens/licences"
  # The man page is made by running the command, so a cross build has none of its own.
  local page
  page=$top/$(uname -m)/packaging/tracelens.1
  [ ! -f "$page" ] || install -Dm644 "$page" "$tree/share/man/man1/tracelens.1"

  scripts/check_symbol_versions.sh "$tree/lib/libtrace.so"
  [[ $(readelf --program-headers "$tree/bin/tracelens") != *INTERP* ]] || fail "the command for $1 is not static."
  tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --directory "$top" \
    --file "$tree.partial" "$name"
  mv "$tree.partial" "$tree.tar.gz"
  rm -r "$tree"
  echo "$tree.tar.gz"
}

[ $# -gt 0 ] || set -- "$(uname -m)"
for cpu in "$@"; do
  [[ $cpu =~ ^(x86_64|aarch64)$ ]] || fail "no CPU '$cpu'. Name x86_64 or aarch64."
done

scripts/setup.sh build release
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER:-ccache} CCACHE_SLOPPINESS=pch_defines,time_macros
fi
for cpu in "$@"; do
  [ "$cpu" = "$(uname -m)" ] || command -v "$cpu-linux-gnu-g++" >/dev/null ||
    fail "there is no compiler for $cpu. Install g++-${cpu/_/-}-linux-gnu."
  CROSS_BUILD_TYPE=${CROSS_BUILD_TYPE:-Release} scripts/cross.sh "release-$cpu"
  pack "$cpu"
done
