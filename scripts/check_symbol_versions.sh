#!/usr/bin/env bash
# Fails if glibc 2.17 would refuse to load a library, and names what is too new.
# usage: check_symbol_versions.sh LIBRARY
set -euo pipefail

too_new='GLIBC_(2\.(1[89]|[2-9][0-9])|[3-9]|[A-Z])'
# The loader checks the list of versions. The symbols only show where one comes from.
listing=$(readelf --wide --version-info --dyn-syms "$1")
if grep -qE "$too_new" <<<"$listing"; then
  echo "$1 would not load on glibc 2.17. It needs:"
  grep -oE "(\w+@|Name: )$too_new\w*" <<<"$listing" | sort -u
  echo "Do without these, or see interpose/platform/old_releases_glibc.cpp."
  exit 1
fi >&2
