#!/bin/sh
# postgresql.sh BIN-DIRECTORY: makes a private cluster, then loads, indexes, joins and updates a table,
# partly in parallel workers. The answers follow from arithmetic.
set -eu
bin=$1

work=$(mktemp -d)
pid=
trap 'if [ -n "$pid" ]; then kill -QUIT $pid; cat "$work/log" >&2; fi; rm -rf "$work"' EXIT

"$bin/initdb" --pgdata "$work/data" --no-sync --no-locale --auth trust --username test >"$work/log"
"$bin/postgres" -D "$work/data" -k "$work" -c listen_addresses= -c fsync=off -c jit=off \
	-c work_mem=64MB -c parallel_setup_cost=0 -c parallel_tuple_cost=0 \
	-c min_parallel_table_scan_size=0 2>"$work/log" &
pid=$!

for _ in $(seq 600); do
	"$bin/pg_isready" --quiet --host "$work" && break
	sleep 0.05
done
answers=$("$bin/psql" --host "$work" --username test --no-psqlrc --quiet --no-align --tuples-only \
	--set ON_ERROR_STOP=1 postgres <<-'END'
	create table items as
		select i, i * 7919 % 50000 + 1 as other, repeat(md5(i::text), 4) as text
		from generate_series(1, 50000) i;
	create index on items (text);
	analyze items;
	select count(distinct a.text), sum(b.i) from items a join items b on a.other = b.i;
	select length(string_agg(text, '' order by text)) from items;
	update items set other = 0 where i % 2 = 0;
	vacuum items;
	select count(*) from items where other = 0;
	checkpoint;
	END
)
echo "$answers"
[ "$answers" = "$(printf '%s\n' '50000|1250025000' 6400000 25000)" ]

kill -INT $pid
wait $pid
pid=
# The server outlives the death of one of its processes.
if grep 'terminated by signal' "$work/log" >&2; then
	exit 1
fi
