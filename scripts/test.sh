#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to pytest: --slow adds the long ones.
set -euo pipefail
cd "$(dirname "$0")/.."

# The other tests lean on /proc, ELF and Linux's tools.
if [ "$(uname -s)" = Darwin ]; then
  scripts/build.sh
  exec python3 -m pytest tests/platforms/test_any_system.py "$@"
fi

scripts/build_tests.sh "$@"

# Debian's pytest belongs to Debian's Python, which need not be the first on PATH.
python=python3
[ ! -e /etc/debian_version ] || python=/usr/bin/python3

cores=$(getconf _NPROCESSORS_ONLN)
status=0
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$cores" || status=1
if [ -n "${CI:-}" ] && grep -F '[  SKIPPED ]' build/Testing/Temporary/LastTest.log; then
  echo "test.sh: in CI a skipped test is a failure." >&2
  status=1
fi
# Tests spend much of their time waiting. A file stays on one worker, so that its fixtures are made once.
"$python" -m pytest --numprocesses "$((cores + 2))" --dist loadfile "$@" || status=1
exit "$status"
