#!/usr/bin/env bash
# Installs what is missing, builds tracelens, traces a real program and prints the report.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
scripts/build.sh

# The program is CMake, which the build needs anyway.
profile=build/demo.json
echo "Tracing: cmake --help-full"
build/bin/tracelens run -o "$profile" -- cmake --help-full >/dev/null
build/bin/tracelens report "$profile" --top 3
echo
echo "See it as a page: build/bin/tracelens view $profile"
echo "Trace your own:   build/bin/tracelens run -- ./app"
