/*
 * keys.h: every policy setting, once. The records, the defaults, the parser's table, the preset
 * `default` and --help are all made from these lists.
 *
 *   SWITCH(name, scope, default, help)
 *   COUNT(name, scope, default, least, most, help)
 *   BYTES(name, scope, default, its unit, most, its unit, help)
 */
#pragma once

/* clang-format off */

/* Each zone has its own, which start as the process's. */
#define ZONE_POLICY_KEYS(SWITCH, COUNT, BYTES) \
	BYTES(bucket_start_bytes, ZONE, 0, , 1, G, \
	    "items' bytes in a zone's first buckets; 0 is the kernel's table") \
	BYTES(bucket_max_bytes, ZONE, 512, K, 1, G, \
	    "buckets stop growing at this many bytes of items; 0 is no bound") \
	COUNT(bucket_max_items, ZONE, 1022, 0, 1022, "and at this many items; 0 turns caching off") \
	SWITCH(grow_on_contention, ZONE, on, "grow buckets when a zone's lock is contended") \
	SWITCH(grow_on_traffic, ZONE, on, \
	    "double buckets that keep changing hands; also sets the next five") \
	SWITCH(pace_growth, ZONE, on, "only a thread in a hurry, with room to spare, grows buckets") \
	SWITCH(age_buckets, ZONE, on, "shrink buckets again once their traffic has stopped") \
	SWITCH(prefer_large_buckets, ZONE, on, "a CPU goes on with the larger of its two buckets") \
	SWITCH(ramp_imports, ZONE, on, "a CPU imports items in step with how many it holds") \
	SWITCH(earn_cache, ZONE, on, "cache more large items if those turned away were needed again") \
	SWITCH(avoid_false_sharing, ZONE, on, \
	    "a thread does not start by reusing small items that it was handed") \
	COUNT(cached_buckets, ZONE, 48, 0, 1000000, \
	    "buckets in a zone's bucket cache, per 8 running CPUs; 0 is no bound") \
	COUNT(cached_per_cpu, ZONE, 0, 0, 1000000, "and for each running CPU; 0 is no bound") \
	BYTES(cached_bytes, ZONE, 2, M, 1, T, "and the bytes of their items; 0 is no bound") \
	SWITCH(split_locks, ZONE, on, "give each 8 CPUs their own buckets and slabs") \
	SWITCH(stagger_items, PROCESS, on, \
	    "pad a new zone's items by a line where they would share few cache sets") \
	BYTES(slab_bytes, PROCESS, 16, K, 2, M, \
	    "least size of a new zone's slabs; malloc's are multiples of 64K") \
	SWITCH(kernel_slabs, PROCESS, off, \
	    "lay out a new zone's slabs by FreeBSD's rule, with room for its header") \
	SWITCH(fill_buckets, ZONE, on, "an import makes slabs until its bucket is full, not just one") \
	SWITCH(retry_import, ZONE, off, "an import that finds no item looks at the slabs once more") \
	SWITCH(limit_sets_buckets, ZONE, off, "set_max sizes buckets as set_maxcache does") \
	SWITCH(recall_at_limit, ZONE, on, "recall cached items before M_NOWAIT fails at a limit") \
	SWITCH(keep_empty_slabs, KEG, off, "keep empty slabs until a reclaim") \
	SWITCH(bucket_reuse, ZONE, on, "a free that gets no bucket empties one it has") \
	COUNT(reuse_percent, ZONE, 50, 1, 100, \
	    "share of a full alloc bucket that bucket_reuse releases") \
	SWITCH(release_idle, ZONE, on, "give back what lay unused for seconds; also sets the next") \
	SWITCH(recall_when_short, ZONE, on, \
	    "with pressure_purge_cpus, empty other caches before an allocation fails") \
	SWITCH(pressure_trim, ZONE, on, "under pressure, trim to the working set") \
	SWITCH(pressure_shrink, ZONE, on, "under pressure, shrink buckets") \
	SWITCH(pressure_halve, ZONE, on, "by half under high pressure, not only when CPUs are purged") \
	SWITCH(pressure_drain, ZONE, on, "under high pressure, empty bucket caches") \
	SWITCH(pressure_purge_cpus, ZONE, on, "as a last resort, empty CPUs' caches") \
	SWITCH(pressure_purge_soon, ZONE, off, "do that under high pressure too")

#define HEAP_POLICY_KEYS(SWITCH, COUNT, BYTES) \
	SWITCH(pressure_release, PROCESS, on, "under pressure, release free pages") \
	SWITCH(pressure_no_huge, PROCESS, on, "under pressure, ask for no huge pages") \
	SWITCH(pressure_no_buckets, PROCESS, off, "under critical pressure, make no new buckets") \
	SWITCH(pressure_fragments, PROCESS, on, \
	    "near memory_limit, fight fragmentation with recalls and callbacks") \
	BYTES(malloc_start_bytes, PROCESS, 2, K, 1, G, \
	    "bucket_start_bytes for malloc's zones; that key also sets this one") \
	COUNT(malloc_cached_buckets, PROCESS, 2, 0, 1000000, \
	    "cached_per_cpu for malloc's blocks under 1K; cached_buckets also sets it") \
	SWITCH(bet_on_pages, PROCESS, on, "give warm pages to kinds of block that get filled") \
	SWITCH(purge_to_clear, PROCESS, on, "clear a large block that is mostly zero by purging it") \
	SWITCH(realloc_slack, PROCESS, on, "give room to spare to a large block that creeps up") \
	SWITCH(earn_surplus, PROCESS, on, "keep pages beyond keep_free if they keep being reused") \
	SWITCH(trade_pages, PROCESS, on, "purge small pages of that surplus to get huge ones") \
	SWITCH(growth_sweeps, PROCESS, on, "free unused items before the heap grows") \
	SWITCH(growth_steals, PROCESS, on, "and take other threads' idle ones if they are many") \
	SWITCH(hollow_slabs, PROCESS, on, "give back the free pages inside slabs that are in use") \
	SWITCH(thin_trims, PROCESS, on, "skip frequent calls of malloc_trim that would gain little") \
	SWITCH(slice_reclaim, PROCESS, on, "a call leaves the rest of a long reclaim to later ones")

/* The kernel's values, where they differ from the defaults. */
#define FREEBSD_PRESET \
	"bucket_start_bytes=0,bucket_max_bytes=0,bucket_max_items=254,grow_on_traffic=off," \
	"avoid_false_sharing=off,cached_buckets=0,cached_bytes=0,split_locks=off," \
	"stagger_items=off,slab_bytes=4K,keep_empty_slabs=on,bucket_reuse=off,release_idle=off," \
	"kernel_slabs=on,fill_buckets=off,retry_import=on,limit_sets_buckets=on," \
	"recall_at_limit=off,pressure_halve=off,pressure_no_buckets=on,pressure_fragments=off"

/* A key, and those that take its value unless they are given too. */
#define POLICY_FOLLOWERS { \
	{ "grow_on_traffic", \
	    "pace_growth|age_buckets|prefer_large_buckets|ramp_imports|earn_cache" }, \
	{ "release_idle", "recall_when_short" }, \
	{ "bucket_start_bytes", "malloc_start_bytes" }, \
	{ "cached_buckets", "malloc_cached_buckets" } }

/* clang-format on */
