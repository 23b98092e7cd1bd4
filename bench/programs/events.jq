# Makes events, passes them through JSON text, and sums them up for each user.

def event: {
	id: .,
	user: "user\(. * 7919 % 997)",
	kind: ["view", "click", "order"][. % 3],
	path: "/shop/\(. % 41)/item/\(. * 31 % 1009)",
	items: [range(. % 5) as $i | {article: "a\((. + $i) % 211)", cents: (. * ($i + 3) % 5000)}]
};

[range(12000 * ($ENV.UMA_BENCH_SCALE // "1" | tonumber)) | event]
| tojson
| fromjson
| group_by(.user)[]
| {
	user: .[0].user,
	kinds: (reduce .[].kind as $kind ({}; .[$kind] += 1)),
	shelves: (map(.path | split("/")[2]) | unique),
	cents: ([.[].items[].cents] | add)
}
