# shellcheck shell=bash disable=SC2086
printf '%s\n' '.TH DEMO 1' '.SH NAME' 'demo \- a page' '.TS' 'l l.' $'left\tright' '.TE' | gzip >demo.1.gz
$AS_CHOSEN $TRACE man -l demo.1.gz >page
grep -E 'demo|left' page | tr -s ' '
