#!/bin/sh
# redis.sh SERVER CLI: INFO's figures for the allocator are true, and MEMORY PURGE gives back.
set -eu
server=$1 cli=$2

# So that nothing goes back unasked.
UMA_CONF=hold_free=1G "$server" --port 0 --unixsocket "$WORK/socket" --dir "$WORK" --save '' \
	--enable-debug-command yes >"$WORK/log" &
pid=$!
trap 'if kill $pid 2>/dev/null; then cat "$WORK/log" >&2; fi' EXIT

ask() {
	"$cli" -e -s "$WORK/socket" "$@"
}

# await CONDITION: an awk expression of INFO's fields, which the server renews ten times a second.
await() {
	for _ in $(seq 100); do
		ask info memory 2>/dev/null | tee "$WORK/info" |
			awk -F: "{ is[\$1] = \$2 / 2^20 } END { exit !($1) }" && return
		sleep 0.05
	done
	echo "never: $1" | cat - "$WORK/info" >&2
	return 1
}

await 'is["used_memory"] > 0'
ask debug populate 100000 key 500
await 'is["used_memory"] > 50 && is["allocator_allocated"] >= is["used_memory"] &&
	is["allocator_allocated"] < is["used_memory"] + 1 &&
	is["allocator_active"] >= is["allocator_allocated"] &&
	is["allocator_resident"] >= is["allocator_active"] &&
	is["allocator_resident"] < is["used_memory"] * 1.15'
ask config set jemalloc-bg-thread no
ask eval "for i = 0, 99999 do redis.call('del', 'key:' .. i) end" 0
await 'is["allocator_allocated"] < 5 && is["allocator_resident"] > 50 && is["used_memory_rss"] > 50'
ask memory purge
await 'is["allocator_resident"] < 10 && is["used_memory_rss"] < 30'
ask memory malloc-stats | grep '^Version: .*libuma'
ask shutdown nosave
wait $pid
