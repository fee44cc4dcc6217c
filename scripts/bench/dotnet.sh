#!/usr/bin/env bash
# The throughput of an ASP.NET Core server under wrk on loopback, untraced and traced in turn.
# usage: dotnet.sh [ROUNDS] [SECONDS] [OPTION of tracelens run]...
set -euo pipefail
cd "$(dirname "$0")/../.."
rounds=${1:-3}
seconds=${2:-10}
options=("${@:3}")

mapfile -t server < <(PYTHONPATH=tests python3 -c '
from support.dotnet import dotnet, program
print(dotnet(), program("Server"), sep="\n")')
[ ${#server[@]} -eq 2 ] || exit 1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# measure PATH [PREFIX]...: requests a second, after a warm-up long enough for the hot methods' last tier.
measure() {
  local address input pid
  coproc SERVER { exec "${@:2}" "${server[@]}" 2>"$folder/stderr"; }
  input=${SERVER[1]} pid=$!
  read -r address <&"${SERVER[0]}"
  wrk -t1 -c16 -d8s "$address$1" >/dev/null
  wrk -t1 -c16 -d"${seconds}s" "$address$1" | awk '/^Requests\/sec/ { print int($2) }'
  exec {input}>&-
  wait "$pid"
}

median() { sort -n "$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

printf '%-10s %10s %10s %6s\n' path untraced traced kept
for path in /orders/7 /report; do
  rm -f "$folder/untraced" "$folder/traced"
  for ((round = 0; round < rounds; round++)); do
    measure "$path" >>"$folder/untraced"
    measure "$path" build/bin/tracelens run -o "$folder/profile.json" "${options[@]}" -- >>"$folder/traced"
  done
  untraced=$(median "$folder/untraced") traced=$(median "$folder/traced")
  printf '%-10s %10d %10d %5d%%\n' "$path" "$untraced" "$traced" $((100 * traced / untraced))
done
