#!/usr/bin/env bash
# Installs and builds what the tests need. With --slow, also the platforms that only the slow tests use.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build test
scripts/build.sh -DTRACELENS_TESTS=ON -DTRACELENS_RACE_TESTS=ON -DTRACELENS_UNITY=ON

if [ ! viewer/web/node_modules/.package-lock.json -nt viewer/web/package-lock.json ]; then
  npm --prefix viewer/web ci --no-audit --no-fund
fi

[ "$(uname -m)" = x86_64 ] || exit 0
with_gcc=(aarch64)
with_zig=(macos-arm64 glibc-2.17 musl)
if [[ " $* " == *" --slow "* ]]; then
  with_gcc+=(aarch64-full bullseye trixie sid)
  with_zig+=(macos-x86_64 alpine)
fi
scripts/cross.sh "${with_gcc[@]}"
# Debian lacks zig. Without it, the tests of these targets are skipped, and say why.
if [ -n "${ZIG:-}" ] || command -v micromamba >/dev/null; then
  scripts/cross.sh "${with_zig[@]}"
  [[ " $* " != *" --slow "* ]] || scripts/release.sh x86_64 aarch64
fi
