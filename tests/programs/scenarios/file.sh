# shellcheck shell=bash disable=SC2086
echo '#!/bin/sh' | tee script | gzip -n >script.gz
xz -k script
$AS_CHOSEN $TRACE file --brief --mime-type --uncompress script script.gz script.xz
