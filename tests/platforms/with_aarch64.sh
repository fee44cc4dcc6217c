#!/usr/bin/env bash
# Runs a command in namespaces of its own, where aarch64 programs start like any other and /bin/sh is one of them.
# Needs Linux 6.7, where each user namespace has its own binfmt_misc.
# usage: with_aarch64.sh LAUNCHER ROOT COMMAND...
set -euo pipefail

# shellcheck disable=SC2016
exec unshare --map-root-user --mount bash -ec '
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  for type in 02 03; do
    printf %s ":aarch64-$type:M:16:\x$type\x00\xb7\x00::$1:P" >/proc/sys/fs/binfmt_misc/register
  done
  mount --bind "$2/bin/dash" /bin/sh
  exec "${@:3}"' bash "$@"
