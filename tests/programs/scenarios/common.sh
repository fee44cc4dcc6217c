#!/bin/bash
# usage: common.sh SCENARIO      as root, in new network, mount and pid namespaces, in a scratch folder
# TRACE starts a command traced or untraced. AS_CHOSEN starts one as the user under test, and AS_USER as the ordinary one.
set -eu
export HOME=$PWD LC_ALL=C
ip link set lo up
mount -t tmpfs none /run
printf '%s\n' "root:*:0:0::$PWD:/bin/sh" "tester:*:65534:65534::$PWD:/bin/sh" "sshd:*:100:65534::/run/sshd:/bin/false" \
  >/run/passwd
mount --bind /run/passwd /etc/passwd

await() { until "$@" >/dev/null 2>&1; do sleep 0.02; done; }
# For a program that refuses to run as root: there, the traced command changes user itself.
# shellcheck disable=SC2034
if [ -n "$AS_CHOSEN" ]; then UNPRIVILEGED="$AS_CHOSEN $TRACE"; else UNPRIVILEGED="$TRACE $AS_USER"; fi

# shellcheck disable=SC1090
. "$1"
# The collector would go down with this namespace.
while pgrep --runstates R,S,D -x tracelens >/dev/null; do sleep 0.02; done
