#!/usr/bin/env bash
# Unpacks Debian packages, and the libraries that they need, into a folder. Nothing is installed or run, and the
# package lists are its own, so the system's apt is left as it is. A folder that has these packages is left alone.
# usage: unpack_debian.sh ROOT SUITE ARCHITECTURE PACKAGE...      (the suite `this` is the machine's own)
set -euo pipefail
root=$(realpath -m "$1")
suite=$2
architecture=$3
shift 3

if grep -qsxF "$*" "$root/done"; then exit 0; fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$root" "$work/lists/partial"

options=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o Dir::State::Status=/dev/null -o Acquire::Languages=none
  -o Dir::Cache::pkgcache=packages.bin -o Acquire::GzipIndexes=false)
if [ "$suite" != this ]; then
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main" \
    >"$work/sources.list"
  options+=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-)
fi
apt-get -qq "${options[@]}" update

# Other headers come only on request: those of libc would hide a cross compiler's own.
mapfile -t libraries < <(apt-cache "${options[@]}" depends --recurse --important "$@" |
  grep -E '^(lib|zlib)' | grep -vE -- '-dev(-bin)?$')
(cd "$work" && apt-get -qq "${options[@]}" download "$@" "${libraries[@]}")
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$root"; done

# From Debian 13 on, packages put nothing in these folders, where programs still look.
for folder in bin lib lib64; do
  [ -e "$root/$folder" ] || [ ! -d "$root/usr/$folder" ] || ln -s "usr/$folder" "$root/$folder"
done
# Relative links hold both inside the root and from outside it.
find "$root" -type l -lname '/*' -exec sh -c 'ln -sfnr "$0$(readlink "$1")" "$1"' "$root" {} \;
echo "$*" >"$root/done"
