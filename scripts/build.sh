#!/usr/bin/env bash
# Builds build/lib/libtrace.so and build/bin/tracelens. Arguments go to CMake. In CI, a warning is an error.
set -euo pipefail
cd "$(dirname "$0")/.."

if command -v ccache >/dev/null; then
  # Depend mode spares a new cache the run of the preprocessor.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DEPEND=1
fi

cmake -B build -G Ninja --log-level=WARNING -DTRACELENS_TESTS=OFF ${CI:+-DCMAKE_COMPILE_WARNING_AS_ERROR=ON} "$@"
cmake --build build
