#!/usr/bin/env bash
# Builds the library and the command against glibc 2.28, as on RHEL 8, and traces a program with them there.
# micromamba fetches that glibc, and a compiler and libraries that were built for it. x86-64 only.
set -euo pipefail
cd "$(dirname "$0")/.."
top=$PWD/build/old-glibc
tools=$top/tools
root=$tools/x86_64-conda-linux-gnu/sysroot

if [ ! -x "$tools/bin/g++" ]; then
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
    sysroot_linux-64=2.28 gcc=15 gxx=15 elfutils libdeflate libunwind ncurses xz zlib zstd
fi
# conda-forge has no libiberty. The demangler in Debian's needs nothing newer than 2.28.
ln -sfn /usr/include/libiberty "$tools/include/libiberty"
ln -sf /usr/lib/x86_64-linux-gnu/libiberty.a "$tools/lib"

# Naming the system makes it a cross build, which takes only headers from this machine.
flags="-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath=$root/lib64:$tools/lib"
CC=$tools/bin/gcc CXX=$tools/bin/g++ cmake -B "$top" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  -DTRACELENS_TESTS=OFF -DTRACELENS_UNITY=ON -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=x86_64 \
  -DCMAKE_PREFIX_PATH="$tools" -DCMAKE_CXX_FLAGS="-isystem $tools/include" -DCMAKE_EXE_LINKER_FLAGS="$flags"
cmake --build "$top" -- -k 0

scripts/check_symbol_versions.sh "$top/lib/libtrace.so"
"$tools/bin/gcc" -O2 -g -pthread -DTHREAD "$flags" tests/platforms/programs/known_leak.c -o "$top/known_leak"
"$top/bin/tracelens" run -o "$top/profile.json" -- "$top/known_leak"
"$top/bin/tracelens" report "$top/profile.json" --json |
  jq --exit-status '.processes[0] | .totals.leaked_bytes == 1000 and any(.sites[].stack[]; .function == "lose" and .line == 12)'
