#!/usr/bin/env bash
# Writes the man page: tracelens.1.in, with each command's --help in place of @COMMANDS@.
# usage: man_page.sh TRACELENS OUTPUT
set -euo pipefail
tracelens=$1

describe() {
  echo ".SS $1"
  "$tracelens" "$1" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" | awk '
    NR == 1 { summary = $0; next }
    /^Usage: / { printf "\\fB%s\\fR\n.PP\n%s.\n", substr($0, 8), summary; next }
    /^Examples:/ { print ".PP\n.RS 4\n.nf"; examples = 1; next }
    examples { if (NF) print "\\&" substr($0, 3); next }
    /^  \\-h,/ { next }
    /^  [^ ]/ {
      $0 = substr($0, 3)
      gap = index($0 "  ", "  ")
      name = substr($0, 1, gap - 1)
      sub(/,/, ", ", name)
      sub(/ REQUIRED/, "", name)
      printf ".TP\n\\fB%s\\fR\n", name
      $0 = "  " substr($0, gap)
    }
    /^ +[^ ]/ { sub(/^ +/, ""); print "\\&" $0 "." }
    END { if (examples) print ".fi\n.RE" }'
}

commands=$("$tracelens" --help | awk '/^Commands:/ { listed = 1; next } !NF { listed = 0 } listed { print $1 }')
version=$("$tracelens" --version)
while IFS= read -r line; do
  if [ "$line" = @COMMANDS@ ]; then
    for command in $commands; do describe "$command"; done
  else
    printf '%s\n' "${line/@VERSION@/$version}"
  fi
done <"$(dirname "$0")/tracelens.1.in" >"$2"
