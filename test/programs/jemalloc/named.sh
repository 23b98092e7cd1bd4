#!/bin/sh
# named.sh NAMED DIG: loads a zone, answers for it and transfers it, on loopback. It is the root's
# only server and does not recurse, so it asks no other host.
set -eu
named=$1 dig=$2
records=20000

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
cat >"$WORK/named.conf" <<END
options {
	directory "$WORK"; pid-file none; session-keyfile none;
	listen-on port $port { 127.0.0.1; }; listen-on-v6 { none; }; allow-transfer { 127.0.0.1; };
	recursion no; notify no; dnssec-validation no; trust-anchor-telemetry no;
};
controls { };
zone "." { type primary; file "zone"; };
END
cat >"$WORK/zone" <<END
\$TTL 60
. SOA ns.test. nobody.test. 1 60 60 60 60
. NS ns.test.
ns.test. A 127.0.0.1
\$GENERATE 1-$records host\$.test. TXT number-\$
END
"$named" -4 -g -n 2 -c "$WORK/named.conf" 2>"$WORK/log" &
pid=$!
trap 'if kill $pid 2>/dev/null; then cat "$WORK/log" >&2; fi' EXIT

ask() {
	"$dig" -r @127.0.0.1 -p "$port" +short +norecurse "$@"
}

for _ in $(seq 200); do
	grep -q ' running$' "$WORK/log" && break
	sleep 0.05
done
[ "$(ask host777.test TXT)" = '"number-777"' ]
[ "$(ask . AXFR | grep -c number-)" = $records ]
# At its exit it checks that the sizes it was told add up.
kill $pid
wait $pid
