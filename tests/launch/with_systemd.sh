#!/bin/sh
# Becomes a systemd of its own, which knows only the units in the folder and sees only the control group.
# usage: unshare --mount with_systemd.sh FOLDER CONTROL_GROUP
set -eu
echo $$ >"$2/cgroup.procs"
mount -t tmpfs none /run
mkdir -p /run/systemd/system
# shellcheck disable=SC2016
exec unshare --cgroup sh -ec '
  umount --recursive --lazy /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  exec env -i HOME="$0" XDG_RUNTIME_DIR="$0" SYSTEMD_UNIT_PATH="$0/units" SYSTEMD_GENERATOR_PATH=/nonexistent \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/nonexistent /lib/systemd/systemd --user --log-target=console' "$1"
