#!/usr/bin/env bash
# Builds build/lib/libtrace.so and build/bin/tracelens. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -B build -G Ninja --log-level=WARNING -DTRACELENS_TESTS=OFF "$@"
cmake --build build
