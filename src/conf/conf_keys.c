/*
 * conf_keys.c: every setting, its default and its meaning.
 */
#include "conf/conf_keys.h"

/* clang-format off */
#define DEFAULT_POLICY { \
	.bucket_max_bytes = 512 * KIB, .bucket_max_items = BUCKET_MAX_ITEMS, \
	.grow_on_contention = true, .grow_on_traffic = true, .avoid_false_sharing = true, \
	.cached_buckets = 48, .cached_bytes = 2 * MIB, .slab_bytes = 16 * KIB, \
	.bucket_reuse = true, .reuse_percent = 50, .release_idle = true, \
	.pressure_trim = true, .pressure_shrink = true, .pressure_drain = true, \
	.pressure_purge_cpus = true, .pressure_release = true, .pressure_no_huge = true, \
	.pressure_fragments = true, .split_locks = true, .stagger_items = true }

static const struct uma_policy presets[] = {
	[PRESET_DEFAULT] = DEFAULT_POLICY,
	[PRESET_FREEBSD] = {
		.bucket_max_items = 254, .grow_on_contention = true,
		.slab_bytes = 4 * KIB, .keep_empty_slabs = true, .reuse_percent = 50,
		.pressure_trim = true, .pressure_shrink = true, .pressure_drain = true,
		.pressure_purge_cpus = true, .pressure_release = true, .pressure_no_huge = true },
};

struct conf conf = {
	.policy = DEFAULT_POLICY, .keep_free = 32 * MIB, .zone_max = MALLOC_ZONE_MAX,
	.huge_pages = true, .background = true, .watch_pressure = true, .membarrier = true,
	.extras = true, .zone_warnings = true,
	.checkers = true, .debug_sample = 1, .debug_frames = 16, .debug_quarantine = 16 * MIB,
};

#define RUNNING false
#define STARTUP true
#define KEY(name, field, when, type, valid, least, most, help) \
	{ { name, valid, help, when }, type, offsetof(struct conf, field), least, most }
#define SWITCH(field, when, help) KEY(#field, field, when, CONF_SWITCH, "on|off", 0, 0, help)
#define POLICY_SWITCH(field, help) \
	KEY(#field, policy.field, RUNNING, CONF_SWITCH, "on|off", 0, 0, help)
#define POLICY(field, type, valid, least, most, help) \
	KEY(#field, policy.field, RUNNING, type, valid, least, most, help)
#define ANY_SIZE "a size such as 512M"

static const struct conf_key keys[] = {
	KEY("memory_limit", memory_limit, RUNNING, CONF_BYTES, "0, or a size from 1M such as 512M",
	    1 * MIB, SIZE_MAX, "hard budget for the resident heap; 0, the default, is none"),
	KEY("keep_free", keep_free, RUNNING, CONF_BYTES, ANY_SIZE, 0, SIZE_MAX / 4,
	    "free memory that may be kept for a few seconds without earning it; default 32M"),
	KEY("hold_free", hold_free, RUNNING, CONF_BYTES, ANY_SIZE, 0, SIZE_MAX / 4,
	    "free pages kept for good, as with mallopt's M_TRIM_THRESHOLD; default 0"),
	SWITCH(background, RUNNING,
	    "let a threaded process gain a helper thread that gives idle memory back; default on"),
	SWITCH(huge_pages, RUNNING, "ask for huge pages where the heap is dense; default on"),
	SWITCH(watch_pressure, RUNNING,
	    "follow the cgroup's limit and the kernel's pressure signal; default on"),
	SWITCH(zone_warnings, RUNNING, "print zones' warnings at their limits; default on"),
	KEY("cpus", cpus, STARTUP, CONF_COUNT, "0 to 4096", 0, 4096,
	    "CPUs for per-CPU zones and cache bounds; 0, the default, is the machine's"),
	KEY("numa", numa, STARTUP, CONF_CHOICE, "auto|on|off", 0, 0,
	    "a domain for each node (on), or each that the process may use (auto, the default)"),
	SWITCH(membarrier, STARTUP,
	    "interrupt other threads to take their cached items; default on"),
	SWITCH(extras, STARTUP,
	    "make optional system calls; off suits a strict sandbox; default on"),
	KEY("system_root", system_root, STARTUP, CONF_PATH, "a directory, in up to 255 bytes", 0, 0,
	    "where to find proc/ and sys/ for the cgroup, pressure and machine files; default /"),
	KEY("zone_max", zone_max, STARTUP, CONF_BYTES, "a size up to 256K", 0, MALLOC_ZONE_MAX,
	    "largest request that malloc serves from a zone; default 256K"),
	KEY("large", large, STARTUP, CONF_CHOICE, "pool|mmap", 0, 0,
	    "source of larger blocks: the pool (default), or a mapping each"),

	KEY("stats_file", stats_file, STARTUP, CONF_PATH, "a file, in up to 255 bytes", 0, 0,
	    "keep a recent snapshot there for uma stat; %p is the process id; default none"),
	SWITCH(stats_at_exit, STARTUP, "print statistics on stderr at exit; default off"),

	SWITCH(debug, STARTUP, "catch bad frees, and writes after free or past the end; default off"),
	KEY("debug_sample", debug_sample, STARTUP, CONF_COUNT, "1 to 1000000000", 1, 1000000000,
	    "debug checks one block or item in this many; default 1"),
	KEY("debug_frames", debug_frames, STARTUP, CONF_COUNT, "0 to 64", 0, DEBUG_MAX_FRAMES,
	    "depth of the backtraces that debug keeps; default 16"),
	KEY("debug_quarantine", debug_quarantine, STARTUP, CONF_BYTES, "a size up to 4G", 0, 4 * GIB,
	    "freed blocks that debug keeps from reuse; default 16M"),
	SWITCH(checkers, STARTUP, "show items to AddressSanitizer and Valgrind; default on"),
	KEY("fail_one_in", fail_one_in, STARTUP, CONF_COUNT, "0 to 1000000000", 0, 1000000000,
	    "fail one M_NOWAIT allocation in this many, at random; 0, the default, is none"),
	KEY("fail_seed", fail_seed, STARTUP, CONF_COUNT, "a whole number", 0, SIZE_MAX,
	    "chooses which ones fail; default 0"),
	SWITCH(fail_malloc, STARTUP, "fail_one_in applies to malloc too; default off"),

	KEY("policy", preset, RUNNING, CONF_CHOICE, "default|freebsd", 0, 0,
	    "sets every key below, before any of them is applied"),
	POLICY(bucket_start_bytes, CONF_BYTES, "a size up to 1G", 0, GIB,
	    "items' bytes in a zone's first buckets; 0, the default, is the kernel's table"),
	POLICY(bucket_max_bytes, CONF_BYTES, "a size up to 1G", 0, GIB,
	    "buckets stop growing at this many bytes of items; 0 is no bound; default 512K"),
	POLICY(bucket_max_items, CONF_COUNT, "0 to 1022", 0, BUCKET_MAX_ITEMS,
	    "and at this many items; 0 turns caching off; default 1022"),
	POLICY_SWITCH(grow_on_contention, "grow buckets when a zone's lock is contended; default on"),
	POLICY_SWITCH(grow_on_traffic, "grow buckets when they keep changing hands; default on"),
	POLICY_SWITCH(avoid_false_sharing,
	    "a thread does not start by reusing small items that it was handed; default on"),
	POLICY(cached_buckets, CONF_COUNT, "0 to 1000000", 0, 1000000,
	    "buckets in a zone's bucket cache, per 8 running CPUs; 0 is no bound; default 48"),
	POLICY(cached_bytes, CONF_BYTES, "a size up to 1T", 0, 1024 * GIB,
	    "and the bytes of their items; 0 is no bound; default 2M"),
	POLICY_SWITCH(split_locks, "give each 8 CPUs, or one with a large heap, its own buckets and slabs; default on"),
	POLICY_SWITCH(stagger_items,
	    "pad a zone's items by a line where they would share few cache sets; default on"),
	POLICY(slab_bytes, CONF_BYTES, "a size up to 2M", 0, 2 * MIB,
	    "least size of a slab; default 16K, and malloc's are multiples of 64K"),
	POLICY_SWITCH(keep_empty_slabs, "keep empty slabs until a reclaim; default off"),
	POLICY_SWITCH(bucket_reuse, "a free that gets no bucket empties one it has; default on"),
	POLICY(reuse_percent, CONF_COUNT, "1 to 100", 1, 100,
	    "share of a full alloc bucket that bucket_reuse releases; default 50"),
	POLICY_SWITCH(release_idle, "give back what lay unused for seconds; default on"),
	POLICY_SWITCH(pressure_trim, "under pressure, trim to the working set; default on"),
	POLICY_SWITCH(pressure_shrink, "under pressure, shrink buckets; default on"),
	POLICY_SWITCH(pressure_drain, "under high pressure, empty bucket caches; default on"),
	POLICY_SWITCH(pressure_purge_cpus, "as a last resort, empty CPUs' caches; default on"),
	POLICY_SWITCH(pressure_purge_soon, "do that under high pressure too; default off"),
	POLICY_SWITCH(pressure_release, "under pressure, release free pages; default on"),
	POLICY_SWITCH(pressure_no_huge, "under pressure, ask for no huge pages; default on"),
	POLICY_SWITCH(pressure_fragments,
	    "near memory_limit, fight fragmentation with recalls and callbacks; default on"),
};
/* clang-format on */

const struct conf_key *
conf_key(size_t index)
{
	return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

const struct uma_policy *
conf_preset_policy(enum conf_preset preset)
{
	return &presets[preset];
}
