#!/bin/sh
# redis.sh SERVER CLI: fills a private server, saves it from a forked child, and reloads it.
set -eu
server=$1 cli=$2

work=$(mktemp -d)
"$server" --port 0 --unixsocket "$work/socket" --dir "$work" --save '' \
	--enable-debug-command yes >"$work/log" &
pid=$!
trap 'if kill $pid 2>/dev/null; then cat "$work/log" >&2; fi; rm -rf "$work"' EXIT

ask() {
	"$cli" -e -s "$work/socket" "$@"
}

await() {
	for _ in $(seq 300); do
		ask info 2>/dev/null | grep -q "^$1" && return
		sleep 0.1
	done
	return 1
}

await loading:0
ask debug populate 50000 key 100
ask eval "
	for i = 1, 20000 do
		redis.call('rpush', 'list:' .. i % 50, string.rep('x', i % 700))
		redis.call('hset', 'hash:' .. i % 20, i, i * i)
		redis.call('zadd', 'ranks', i * 7919 % 10007, i)
		redis.call('append', 'log', string.rep(i, 40))
		redis.call('del', 'key:' .. i * 2)
	end
	return redis.call('dbsize')" 0
ask bgsave
ask unlink ranks hash:3 list:7
ask debug digest
await rdb_bgsave_in_progress:0
await rdb_last_bgsave_status:ok
ask debug reload nosave
ask debug digest
ask zrange ranks 0 20 withscores
ask shutdown nosave
wait $pid
