#!/usr/bin/env bash
# Installs those packages of scripts/packages/GROUP/*.txt that are missing, on Debian and Ubuntu.
# usage: setup.sh [build] [test]      (default: both)
set -euo pipefail
cd "$(dirname "$0")/.."

[ $# -gt 0 ] || set -- build test
for group in "$@"; do
  [ -d "scripts/packages/$group" ] || { echo "setup.sh: no group '$group'. Name build, test or both." >&2; exit 2; }
done

if ! command -v apt-get >/dev/null; then
  echo "setup.sh: this system has no apt, so nothing is installed. scripts/packages/ lists what the build needs." >&2
  exit 0
fi

is_installed() {
  case $1 in
    # Many people have these from elsewhere, and the system's would clash with theirs.
    nodejs) command -v node >/dev/null ;;
    npm | chromium) command -v "$1" >/dev/null ;;
    *) dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed ;;
  esac
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

missing=()
while read -r package; do
  is_installed "$package" || missing+=("$package")
done < <(for group in "$@"; do awk 'NF && !/^#/ {print $1}' "scripts/packages/$group"/*.txt; done | sort -u)
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" -ne 0 ] && ! command -v sudo >/dev/null; then
  echo "setup.sh: packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
  exit 1
fi
as_root apt-get update -qq

# Not every release or CPU has every package: Ubuntu has Chromium only as a snap. What needs one says so later.
available=()
for package in "${missing[@]}"; do
  if [[ $(LC_ALL=C apt-cache policy "^${package//+/[+]}$") =~ Candidate:\ [0-9] ]]; then
    available+=("$package")
  else
    echo "setup.sh: this system has no package $package. Install it another way if you need it." >&2
  fi
done
[ ${#available[@]} -gt 0 ] || exit 0

echo "Installing ${available[*]}"
as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${available[@]}" </dev/null
