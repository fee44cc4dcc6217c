#!/usr/bin/env bash
# Builds everything, with warnings as errors, against today's CMake, fmt, CLI11, nlohmann/json and GoogleTest, which
# micromamba fetches. It needs the packages of scripts/setup.sh, and takes some ten minutes.
# usage: check_compilers.sh [COMPILER]...      (default: all three)
#   system   this system's gcc
#   gcc15    gcc 15, one file at a time, which also shows a missing include
#   clang    the newest clang
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/build/compilers/tools

if [ ! -x "$tools/bin/cmake" ]; then
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
    gcc=15 gxx=15 clang clangxx compiler-rt cmake ninja fmt cli11 nlohmann_json gtest gmock
fi

# The other libraries are the system's, so its libc takes the place of the one that comes with these compilers.
machine=$(gcc -dumpmachine)
compile_flags="--sysroot=/ -idirafter /usr/include/$machine"
link_flags="-B/usr/lib/$machine -L$tools/lib -L/usr/lib/$machine -Wl,-rpath,$tools/lib,-rpath-link,/usr/lib/$machine"

# build NAME C_COMPILER CXX_COMPILER CMAKE_OPTION...
build() {
  local folder=build/compilers/$1
  echo "== $("$3" --version | head -n 1)"
  CC=$2 CXX=$3 CFLAGS=$compile_flags CXXFLAGS=$compile_flags LDFLAGS=$link_flags \
    "$tools/bin/cmake" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DCMAKE_PREFIX_PATH="$tools" -DCMAKE_LIBRARY_ARCHITECTURE="$machine" "${@:4}"
  "$tools/bin/cmake" --build "$folder" --parallel "$(getconf _NPROCESSORS_ONLN)" -- -k 0
  "$folder/bin/tracelens" run -o "$folder/profile.json" -- "$tools/bin/cmake" --version
}

[ $# -gt 0 ] || set -- system gcc15 clang
for compiler in "$@"; do
  case $compiler in
    system) build system gcc g++ -DTRACELENS_UNITY=ON ;;
    gcc15) build gcc15 "$tools/bin/gcc" "$tools/bin/g++" ;;
    clang)
      # With gcc 15's C++ library: it warns of an older one's own headers.
      compile_flags="$compile_flags --gcc-install-dir=$(dirname "$("$tools/bin/gcc" -print-libgcc-file-name)")" \
        build clang "$tools/bin/clang" "$tools/bin/clang++" -DTRACELENS_UNITY=ON
      ;;
    *) echo "check_compilers.sh: no compiler '$compiler'. Name system, gcc15 or clang." >&2; exit 2 ;;
  esac
done
