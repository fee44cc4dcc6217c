#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to pytest: --slow adds the long ones.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build test

# The other tests lean on /proc, ELF and Linux's tools.
if [ "$(uname -s)" = Darwin ]; then
  scripts/build.sh
  exec python3 -m pytest tests/platforms/test_any_system.py "$@"
fi

scripts/build.sh -DTRACELENS_TESTS=ON
if [ "$(uname -m)" = x86_64 ]; then
  # The other targets need zig, which Debian lacks. Their tests are then skipped, and say why.
  if [ -n "${ZIG:-}" ] || command -v micromamba >/dev/null; then scripts/cross.sh; else scripts/cross.sh aarch64; fi
fi

# Debian's pytest belongs to Debian's Python, which need not be the first on PATH.
python=python3
[ ! -e /etc/debian_version ] || python=/usr/bin/python3

status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(getconf _NPROCESSORS_ONLN)" || status=1
if [ -n "${CI:-}" ] && grep -F '[  SKIPPED ]' build/Testing/Temporary/LastTest.log; then
  echo "test.sh: in CI a skipped test is a failure." >&2
  status=1
fi
"$python" -m pytest "$@" || status=1
exit "$status"
