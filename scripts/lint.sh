#!/usr/bin/env bash
# Runs the formatters' checks, the linters and the type checkers. clang-tidy needs the build of scripts/test.sh.
# usage: lint.sh [FILE]...      (default: every file of the project)
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd -P)

all_files=()
if [ $# -eq 0 ]; then
  while IFS= read -r file; do
    [ ! -f "$root/$file" ] || all_files+=("$file")
  done < <(git -C "$root" ls-files --cached --others --exclude-standard)
fi
for file in "$@"; do
  [ -f "$file" ] || { echo "lint.sh: no such file: $file" >&2; exit 2; }
  path=$(realpath "$file")
  all_files+=("${path#"$root"/}")
done
cd "$root"

matching() { printf '%s\n' "${all_files[@]}" | grep -E "$1" || true; }

failed=()
# check NAME COMMAND...: runs the command on the files named on stdin, if there are any.
check() {
  local name=$1 files
  shift
  files=$(cat)
  [ -n "$files" ] || return 0
  echo "== $name"
  tr '\n' '\0' <<<"$files" | xargs -0 "$@" || failed+=("$name")
}

# The translation units that hold the files named on stdin. In the build of the tests most units are a whole folder,
# whose headers are then parsed once. Files for another OS or CPU, and the programs that tests compile, are in none.
units() {
  local files unit
  files=$(while IFS= read -r file; do echo "$root/$file"; done)
  jq -r '.[].file' build/compile_commands.json | sort -u | while IFS= read -r unit; do
    case $unit in
      */Unity/*) if grep -qF "$files" "$unit"; then echo "$unit"; fi ;;
      *) if grep -qxF "$unit" <<<"$files"; then echo "$unit"; fi ;;
    esac
  done
}

check clang-format clang-format --dry-run -Werror < <(matching '\.(c|cpp|h)$')
if [ -n "$(matching '\.(cpp|h)$')" ]; then
  echo "== layers"
  scripts/check_layers.py || failed+=(layers)
fi
check shellcheck shellcheck < <(matching '\.sh$|^\.ci/run$')
check flake8 flake8 < <(matching '\.py$')
check mypy mypy < <(matching '\.py$' | grep -v '^tests/')

if [ -n "$(matching '^viewer/web/')" ]; then
  [ -d viewer/web/node_modules ] || npm --prefix viewer/web ci --no-audit --no-fund
  for script in lint typecheck; do
    echo "== npm run $script"
    npm --prefix viewer/web run --silent "$script" || failed+=("npm run $script")
  done
fi

if [ -n "$(matching '\.cpp$')" ]; then
  [ -f build/compile_commands.json ] || { echo "lint.sh: clang-tidy needs a build. Run scripts/test.sh." >&2; exit 2; }
  check clang-tidy -n 1 -P "$(getconf _NPROCESSORS_ONLN)" clang-tidy -p build --quiet \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
    --extra-arg=-fno-caret-diagnostics < <(matching '\.cpp$' | units)
fi

if [ ${#failed[@]} -gt 0 ]; then
  echo "lint.sh: failed: ${failed[*]}" >&2
  exit 1
fi
