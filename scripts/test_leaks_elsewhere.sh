#!/bin/bash
# Runs the leak tests with the library built by other compilers, and on other releases of glibc. What the hooks leave
# on the stack depends on the first, and the records of threads on the second.
#
# usage: scripts/test_leaks_elsewhere.sh [gcc15] [clang] [bullseye] [sid]     (all by default; after scripts/build.sh)
#
# gcc 15 comes from conda-forge, unless GCC15 names a prefix that has it. glibc comes from that release of Debian.
set -euo pipefail
cd "$(dirname "$0")/.."
top=$PWD/build/elsewhere
triplet=$(cc -dumpmachine)

# build_library FOLDER CC CXX FLAGS
build_library() {
  cmake -B "$1" -G Ninja --log-level=WARNING -DTRACELENS_LIBRARY_ONLY=ON -DCMAKE_C_COMPILER="$2" \
    -DCMAKE_CXX_COMPILER="$3" -DCMAKE_C_FLAGS="$4" -DCMAKE_CXX_FLAGS="$4" -DCMAKE_LIBRARY_ARCHITECTURE="$triplet"
  ninja -C "$1" --quiet trace
}

# unpack_glibc SUITE ROOT
unpack_glibc() {
  scripts/unpack_debian.sh "$2" "$1" "$(dpkg --print-architecture)" libc6-dev linux-libc-dev
}

# Prints the flags that make a program run on the glibc in ROOT.
flags_to_run_on() {
  local libc
  libc=$(dirname "$(find "$1" -name libc.so.6)")
  echo "-Wl,--dynamic-linker=$(echo "$libc"/ld-linux*),--disable-new-dtags,-rpath=$libc"
}

# The command finds the library next to itself. valgrind needs the debug symbols of the machine's own libc.
# run_tests FOLDER [MORE TO LEAVE OUT]
run_tests() {
  install -D build/bin/tracelens "$1/bin/tracelens"
  TEST_BUILD_DIR=$1 /usr/bin/python3 -m pytest -q --tb=short -k "not valgrind_agrees ${2-}" \
    tests/inspect/test_{leaks,stale_pointers,random_heaps}.py
}

try() {
  local folder=$top/$1 root=$top/$1.root flags
  case $1 in
    gcc15)
      local prefix=${GCC15:-$root}
      [ -x "$prefix/bin/g++" ] || micromamba create -qy -p "$prefix" -c conda-forge gxx=15
      flags="--sysroot=/ -idirafter /usr/include/$triplet -B/usr/lib/$triplet -L/usr/lib/$triplet"
      build_library "$folder" "$prefix/bin/gcc" "$prefix/bin/g++" "$flags -Wl,-rpath-link,/usr/lib/$triplet"
      run_tests "$folder"
      ;;
    clang)
      build_library "$folder" clang clang++ ""
      run_tests "$folder"
      ;;
    bullseye)
      unpack_glibc "$1" "$root"
      flags="--sysroot=$root -B$root/usr/lib/$triplet -L$root/usr/lib/$triplet -L$root/lib/$triplet"
      build_library "$folder" cc c++ "$flags -Wl,-rpath-link,$root/lib/$triplet"
      # The machine's C++ library and allocators need a newer glibc.
      TEST_CC="cc $flags $(flags_to_run_on "$root")" run_tests "$folder" \
        "and not (allocator or jemalloc or tcmalloc or empty_arrays or vector or start_of_a_mapping)"
      ;;
    sid)
      unpack_glibc "$1" "$root"
      install -D build/lib/libtrace.so "$folder/lib/libtrace.so"
      flags=$(flags_to_run_on "$root")
      TEST_CC="cc $flags" TEST_CXX="c++ $flags" run_tests "$folder"
      ;;
    *)
      echo "$0: no such choice: $1" >&2
      return 2
      ;;
  esac
}

[ $# -gt 0 ] || set -- gcc15 clang bullseye sid
for choice in "$@"; do
  echo "== $choice"
  try "$choice"
done
