#!/usr/bin/env bash
# Times writing, reading and reporting a made-up profile of 2 million stack nodes and 600,000 sites, times SCALE.
# usage: profile_io.sh [SCALE]
set -euo pipefail
cd "$(dirname "$0")/../.."

cmake --build build --target profile_benchmark tracelens >/dev/null
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

build/tests/profile_benchmark "$folder/large.json" "${1:-1}"
TIMEFORMAT='report: %R s (%U user, %S system)'
for _ in 1 2 3; do
  time build/bin/tracelens report "$folder/large.json" >/dev/null
done
