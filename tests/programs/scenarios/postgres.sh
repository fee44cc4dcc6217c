# shellcheck shell=bash
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1):$PATH
$AS_USER initdb --no-sync --auth trust data >/dev/null
$UNPRIVILEGED postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off -c log_min_messages=panic &
await pg_isready -h "$PWD" -U tester -d postgres
sql() { psql -X -h "$PWD" -U tester -d postgres -Atqc "$1"; }
sql 'create table numbers as select generate_series(1, 100000) as n'
sql 'set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0; select sum(n) from numbers'
kill -INT $!
wait $!
$AS_USER pg_controldata data | sed -n 's/^Database cluster state: *//p'
