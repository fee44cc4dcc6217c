#!/bin/sh
# Loads a threaded redis-server on a socket in this folder, and shuts it down. Only the server is traced: this runs
# beside it.
set -eu
until redis-cli -s redis.sock ping >/dev/null 2>&1; do sleep 0.002; done
redis-benchmark -s redis.sock -q -t set,lpush,hset,get -r 200000 -n 300000 -P 64 >/dev/null
redis-cli -s redis.sock shutdown nosave
