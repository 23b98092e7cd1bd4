/*
 * rows.c: what uma-bench measures. docs/benchmarks.md describes each family.
 */
#include "rows.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static const struct family families[] = {
	{ "burst", "malloc", "ns", "allocate 40 items of one size, then free them", METHOD_WORKER },
	{ "size", "malloc", "ns", "bursts of SIZExCOUNT, from 1 B to 1 GiB", METHOD_WORKER },
	{ "order", "malloc", "ns", "free 64 B items in one order or another", METHOD_WORKER },
	{ "replace", "malloc", "ns", "replace random members of a live set", METHOD_WORKER },
	{ "fresh", "malloc", "ns", "grow a heap from nothing, page faults included",
	    METHOD_WORKER },
	{ "cross", "malloc", "ns", "some threads allocate, others read and free", METHOD_WORKER },
	{ "threads", "malloc", "ns", "random replacement in each of N threads", METHOD_WORKER },
	{ "server", "malloc", "ns", "items outlive their short-lived threads", METHOD_WORKER },
	{ "io", "malloc", "ns", "replace I/O buffers of 512 B to 2 MiB", METHOD_WORKER },
	{ "refill", "malloc", "ns", "fill and free large buffers, again and again", METHOD_WORKER },
	{ "realloc", "malloc", "ns", "grow buffers by realloc", METHOD_WORKER },
	{ "calloc", "malloc", "ns", "replace zeroed blocks", METHOD_WORKER },
	{ "aligned", "malloc", "ns", "replace blocks from posix_memalign", METHOD_WORKER },
	{ "usable", "malloc", "ns", "replace blocks and ask their usable size", METHOD_WORKER },
	{ "entry", "malloc", "ns", "burst/64 through other calls", METHOD_WORKER },
	{ "aged", "malloc", "ns", "build and walk a structure in an aged heap", METHOD_WORKER },
	{ "sharing", "malloc", "ns", "two threads write small items at once", METHOD_WORKER },
	{ "c++", "malloc", "ns", "standard containers, with sized delete", METHOD_WORKER },
	{ "nohuge", "malloc", "ns", "large heaps with huge pages refused", METHOD_WORKER },
	{ "redis", "programs", "ms", "server CPU time under redis-benchmark", METHOD_REDIS },
	{ "python", "programs", "ms", "python3 with PYTHONMALLOC=malloc", METHOD_PROGRAM },
	{ "sqlite", "programs", "ms", "sqlite3 on a database in memory", METHOD_PROGRAM },
	{ "lua", "programs", "ms", "lua5.4 making trees and strings", METHOD_PROGRAM },
	{ "gcc", "programs", "ms", "gcc -O2 on one file", METHOD_PROGRAM },
	{ "perl", "programs", "ms", "perl indexing documents", METHOD_PROGRAM },
	{ "ruby", "held-out", "ms", "ruby parsing a log", METHOD_PROGRAM },
	{ "php", "held-out", "ms", "php with USE_ZEND_ALLOC=0", METHOD_PROGRAM },
	{ "gawk", "held-out", "ms", "gawk summing lines of sales", METHOD_PROGRAM },
	{ "jq", "held-out", "ms", "jq grouping JSON events", METHOD_PROGRAM },
	{ "xsltproc", "held-out", "ms", "xsltproc rendering a catalogue", METHOD_PROGRAM },
	{ "z3", "held-out", "ms", "z3 checking small programs", METHOD_PROGRAM },
	{ "startup", "process", "us", "start /bin/true and wait for it", METHOD_STARTUP },
	{ "fork", "process", "ns", "fork a child that allocates and exits", METHOD_WORKER },
	{ "spawn", "process", "ns", "create and join one short thread at a time", METHOD_WORKER },
	{ "trim", "process", "ns", "small requests that each end in malloc_trim", METHOD_WORKER },
	{ "stall", "latency", "us", "single calls while much memory goes back", METHOD_STALL },
	{ "interface", "interfaces", "ns", "one burst through each way to call", METHOD_WORKER },
	{ "instructions", "counts", "instructions", "a pair and its loop, counted by callgrind",
	    METHOD_INSTRUCTIONS },
	{ "zone", "zones", "ns", "inline zone calls against malloc", METHOD_WORKER },
	{ "batch", "zones", "ns", "batch calls against a loop of mallocs", METHOD_WORKER },
	{ "setup", "zones", "ns", "objects that are costly to set up", METHOD_WORKER },
	{ "limited", "zones", "ns", "a zone with a limit against one without", METHOD_WORKER },
	{ "smr", "zones", "ns", "read sections, and retiring objects", METHOD_WORKER },
	{ "mallocx", "jemalloc", "ns", "replace blocks through jemalloc's calls", METHOD_WORKER },
	{ "moves", "jemalloc", "x live", "blocks moved to defragment a heap", METHOD_WORKER },
	{ "moved", "jemalloc", "x live", "held after those moves", METHOD_WORKER },
	{ "replay", "traces", "ms", "a recorded trace, by uma-bench replay", METHOD_WORKER },
	{ "idle", "memory", "MiB", "held after everything is freed", METHOD_WATCHED },
	{ "phases", "memory", "x live", "peak over phases of different sizes", METHOD_WATCHED },
	{ "turns", "memory", "bursts", "peak as threads take turns at a burst", METHOD_WATCHED },
	{ "budget", "memory", "ns", "a cache at 80% of memory_limit", METHOD_WATCHED },
	{ "postgres", "memory", "MiB", "held by idle backends after large queries",
	    METHOD_POSTGRES },
	{ "shape", "memory", "MiB", "held by a generated shape, at its peak and at rest",
	    METHOD_SHAPE },
};

static const struct rival mempool[] = { { "rte_mempool", .worker = "worker-dpdk" }, { 0 } };
static const struct rival empty_library[] = { { "empty", .library = "libempty.so" }, { 0 } };
/* The other peers have no malloc_trim, so their calls would go to glibc's empty heap. */
static const struct rival only_glibc[] = { { "glibc", .is_peer = true }, { 0 } };
static const struct rival linked_jemalloc[] = {
	{ "libjemalloc", .worker = "worker-jemalloc", .malloc_file = "libjemalloc.so.2",
	    .is_peer = true },
	{ 0 },
};
static const struct rival no_budget[] = { { "unlimited", .is_libuma = true }, { 0 } };
static const struct rival no_limit[] = {
	{ "unlimited", .row = "zone/burst-40", .is_libuma = true },
	{ 0 },
};
static const struct rival reclaimers[] = {
	{ "liburcu", .worker = "worker-urcu", .is_peer = true },
	{ "ck_epoch", .worker = "worker-ck", .is_peer = true },
	{ 0 },
};

/* The floors, named for the cost that is left. */
#define LOOP "floor-loop"
#define CALL "floor-call"
#define WRITES "floor-writes"
#define FAULTS "floor-faults"

/* clang-format off */
#define WORDS(...) (const char *const[]){ __VA_ARGS__, NULL }
#define BURST(name, item_size, count, ...) \
	{ name, "burst", { .size = (item_size), .live = (count) }, __VA_ARGS__ }
#define SIZE(name, item_size, count) \
	BURST("size/" name, item_size, count, .floor = (item_size) < 64 * KIB ? CALL : WRITES)
#define ORDER(name, which, count) \
	{ "order/" name, "burst", { .size = 64, .live = (count), .order = (which) }, .floor = CALL }
#define MIXED(least, most, count) .size = (least), .max_size = (most), .live = (count)
#define UNIFORM(least, most, count) MIXED(least, most, count), .uniform = true
#define ROW(name, work, ...) { name, work, .load = { __VA_ARGS__ } }
#define FLOORED(name, work, limit, ...) { name, work, { __VA_ARGS__ }, .floor = (limit) }
#define CROSS(name, item_size, producers, consumers) \
	ROW("cross/" name, "pipeline", .size = (item_size), .threads = (producers), .helpers = (consumers))
#define THREADS(count) \
	ROW("threads/" #count, "replace", MIXED(8, 512, 1024), .threads = (count), .rounds = 4096 / (count))
#define CXX(name, count) { "c++/" name, name, { .live = (count) }, .worker = "worker-c++" }
#define ENTRY(name, work, program) { "entry/" name, work, { .size = 64, .live = 40 }, .worker = (program) }
#define ZONE(name, work, limit, ...) \
	{ name, work, { __VA_ARGS__ }, .uma_worker = "worker-zone", .rivals = mempool, .floor = (limit) }
#define SMR(name, work, ...) \
	{ name, work, { __VA_ARGS__ }, .uma_worker = "worker-zone", .rivals = reclaimers, .rivals_only = true }
#define TRIM(name, count) \
	{ "trim/" name, "trim", { MIXED(16, 2 * KIB, 100000 / (count)), .threads = (count) }, .rivals = only_glibc, .rivals_only = true }
#define EXTENDED(name, work, ...) \
	{ name, work, { __VA_ARGS__ }, .uma_worker = "worker-mallocx", .rivals = linked_jemalloc, .rivals_only = true }
#define DEFRAG(family, work) \
	EXTENDED(family "/64", work, .size = 64, .live = 4000000, .order = ORDER_RANDOM), \
	EXTENDED(family "/mixed", work, MIXED(16, KIB, 2000000), .order = ORDER_RANDOM), \
	EXTENDED(family "/mixed-in-order", work, MIXED(16, KIB, 2000000)), \
	EXTENDED(family "/1K-8K", work, MIXED(KIB, 8 * KIB, 200000), .order = ORDER_RANDOM)
#define STALL(name, work, ...) \
	ROW("stall/" name "-p99.9", work, __VA_ARGS__), ROW("stall/" name "-longest", work, __VA_ARGS__, .longest = true)
#define SHAPE(number) \
	{ "shape/" #number "-peak", .load = { .seed = (number) } }, \
	{ "shape/" #number "-rest", .load = { .seed = (number), .sleep_ms = SHAPE_REST_MS } }

const struct row rows[] = {
	BURST("burst/16", 16, 40, .floor = CALL),
	BURST("burst/64", 64, 40, .floor = CALL),
	BURST("burst/512", 512, 40, .floor = CALL),
	BURST("burst/4K", 4 * KIB, 40, .floor = CALL),

	SIZE("1x1", 1, 1),                SIZE("1x1000", 1, 1000),           SIZE("1x1000000", 1, 1000000),
	SIZE("24x1", 24, 1),              SIZE("24x1000", 24, 1000),         SIZE("24x1000000", 24, 1000000),
	SIZE("200x1", 200, 1),            SIZE("200x1000", 200, 1000),       SIZE("200x100000", 200, 100000),
	SIZE("1500x1", 1500, 1),          SIZE("1500x1000", 1500, 1000),     SIZE("1500x30000", 1500, 30000),
	SIZE("9000x1", 9000, 1),          SIZE("9000x100", 9000, 100),       SIZE("9000x5000", 9000, 5000),
	SIZE("64Kx1", 64 * KIB, 1),       SIZE("64Kx30", 64 * KIB, 30),      SIZE("64Kx1000", 64 * KIB, 1000),
	SIZE("300Kx1", 300 * KIB, 1),     SIZE("300Kx16", 300 * KIB, 16),    SIZE("300Kx200", 300 * KIB, 200),
	SIZE("1Mx1", MIB, 1),             SIZE("1Mx8", MIB, 8),              SIZE("1Mx64", MIB, 64),
	SIZE("8Mx1", 8 * MIB, 1),         SIZE("8Mx8", 8 * MIB, 8),
	SIZE("64Mx1", 64 * MIB, 1),       SIZE("64Mx3", 64 * MIB, 3),
	FLOORED("size/1Gx1", "burst", WRITES, .size = GIB, .live = 1, .rounds = 1),

	ORDER("lifo-1000", ORDER_LIFO, 1000),     ORDER("lifo-200000", ORDER_LIFO, 200000),
	ORDER("fifo-1000", ORDER_FIFO, 1000),     ORDER("fifo-200000", ORDER_FIFO, 200000),
	ORDER("random-1000", ORDER_RANDOM, 1000), ORDER("random-200000", ORDER_RANDOM, 200000),
	FLOORED("order/halves-400", "burst", CALL, .size = 64, .live = 400, .order = ORDER_HALVES, .touch = TOUCH_BYTE_LOOP),
	ROW("order/random-2-threads", "burst", .size = 64, .live = 200000, .order = ORDER_RANDOM, .threads = 2),
	ROW("order/random-8-threads", "burst", .size = 96, .live = 100000, .order = ORDER_RANDOM, .threads = 8, .rounds = 16),

	FLOORED("replace/small", "replace", CALL, MIXED(8, 512, 1024)),
	FLOORED("replace/medium", "replace", CALL, MIXED(8, 2 * KIB, 65536)),
	FLOORED("replace/millions", "replace", CALL, MIXED(8, 128, 2000000), .rounds = 500),
	FLOORED("replace/wide", "replace", CALL, MIXED(8, 128 * KIB, 1024)),
	FLOORED("replace/uniform-small", "replace", CALL, UNIFORM(1, 512, 4096)),
	FLOORED("replace/uniform-wide", "replace", CALL, UNIFORM(1, 128 * KIB, 1024), .touch = TOUCH_FIRST_BYTE),

	FLOORED("fresh/small", "fresh", FAULTS, .size = 16, .max_size = 512, .bytes = 128 * MIB),
	FLOORED("fresh/large", "fresh", FAULTS, .size = 4 * KIB, .max_size = MIB, .bytes = 128 * MIB),

	CROSS("64", 64, 1, 1),
	CROSS("256", 256, 1, 1),
	CROSS("1500", 1500, 1, 1),
	CROSS("2K", 2 * KIB, 1, 1),
	CROSS("9000", 9000, 1, 1),
	ROW("cross/1500-every-byte", "pipeline", .size = 1500, .threads = 1, .helpers = 1, .touch = TOUCH_ALL),
	CROSS("many-to-one", 256, 4, 1),
	CROSS("one-to-many", 256, 1, 4),
	ROW("cross/exchange", "exchange", UNIFORM(8, 16000, 4096), .threads = 2, .rounds = 128),

	THREADS(1), THREADS(2), THREADS(16), THREADS(256),

	ROW("server/sessions", "server", MIXED(16, KIB, 4096), .threads = 4),
	ROW("server/requests", "server", MIXED(16, 16 * KIB, 64), .threads = 4),
	ROW("server/ten-at-once", "crowd", MIXED(16, 256, 1000)),

	FLOORED("io/1-thread", "replace", WRITES, MIXED(512, 2 * MIB, 64)),
	ROW("io/4-threads", "replace", MIXED(512, 2 * MIB, 64), .threads = 4, .rounds = 8),

	ROW("refill/64M", "refill", .size = 64 * MIB, .live = 1, .rounds = 32),
	ROW("refill/8x100M", "refill", .size = 100 * MIB, .live = 8, .rounds = 8),
	ROW("refill/5M-25M", "replace", UNIFORM(5 * MIB, 25 * MIB, 20), .touch = TOUCH_ALL, .rounds = 10),

	ROW("realloc/strings", "append", MIXED(16, 4 * KIB, 64)),
	ROW("realloc/log", "append", MIXED(4 * KIB, 8 * MIB, 1)),
	ROW("realloc/vectors", "enlarge", MIXED(16, MIB, 16)),
	ROW("realloc/huge", "enlarge", MIXED(4 * KIB, 128 * MIB, 1)),

	FLOORED("calloc/small", "zeroed", WRITES, MIXED(8, 512, 1024)),
	FLOORED("calloc/medium", "zeroed", WRITES, MIXED(4 * KIB, 128 * KIB, 64)),
	FLOORED("calloc/large", "zeroed", WRITES, MIXED(MIB, 32 * MIB, 4), .rounds = 16),

	ROW("aligned/64", "aligned", MIXED(16, KIB, 1024), .align = 64),
	ROW("aligned/4K", "aligned", MIXED(512, 64 * KIB, 256), .align = 4 * KIB),
	ROW("aligned/2M", "aligned", MIXED(64 * KIB, 2 * MIB, 8), .align = 2 * MIB),

	ROW("usable/small", "usable", MIXED(8, 512, 1024)),

	ENTRY("calloc", "zeroed_burst", "worker"),
	ENTRY("free_sized", "sized_burst", "worker-sized"),
	ENTRY("new-array", "array_burst", "worker-c++"),
	ENTRY("new-aligned", "aligned_burst", "worker-c++"),

	ROW("aged/list", "aged_list", .size = 48, .live = 1000000),
	ROW("aged/tree", "aged_tree", .size = 48, .live = 1000000),

	ROW("sharing/own", "sharing_own", .size = 8, .threads = 2),
	ROW("sharing/handed", "sharing_handed", .size = 8, .threads = 2),

	CXX("map", 2000), CXX("unordered_map", 20000), CXX("strings", 2000), CXX("shared_ptr", 2000),

	FLOORED("nohuge/fresh", "fresh", FAULTS, .size = 16, .max_size = 512, .bytes = 64 * MIB, .no_huge_pages = true),
	FLOORED("nohuge/replace", "replace", CALL, MIXED(8, 2 * KIB, 65536), .no_huge_pages = true),
	FLOORED("nohuge/io", "replace", WRITES, MIXED(512, 2 * MIB, 64), .no_huge_pages = true),

	{ "redis/mixed", .command = WORDS("redis-server") },
	{ "python/objects", .command = WORDS("python3", "-S", "objects.py") },
	{ "sqlite/orders", .command = WORDS("sqlite3", "-bail", "-init", "/dev/null", ":memory:", ".read orders.sql") },
	{ "lua/trees", .command = WORDS("lua5.4", "trees.lua") },
	{ "gcc/compile", .command = WORDS("gcc", "-O2", "-S", "-o", "-", "-x", "c", "sorts.in") },
	{ "perl/index", .command = WORDS("perl", "index.pl") },

	{ "ruby/logs", .command = WORDS("ruby", "--disable-gems", "logs.rb") },
	{ "php/shop", .command = WORDS("php", "-n", "shop.php") },
	{ "gawk/sales", .command = WORDS("gawk", "-f", "sales.awk") },
	{ "jq/events", .command = WORDS("jq", "-n", "-c", "-f", "events.jq") },
	{ "xsltproc/catalogue", .command = WORDS("xsltproc", "--nonet", "catalogue.xsl", "catalogue.xsl") },
	{ "z3/proofs", .command = WORDS("z3", "proofs.smt2") },

	{ "startup/true", .command = WORDS("true"), .rivals = empty_library },
	{ "fork/small", "forks", { MIXED(8, 512, 1024) }, .rivals = empty_library },
	{ "fork/large", "forks", { MIXED(8, 2 * KIB, 200000) }, .rivals = empty_library },
	{ "spawn/1-thread", "spawn", { MIXED(8, 512, 16) }, .rivals = empty_library },
	TRIM("1-thread", 1),
	TRIM("4-threads", 4),

	STALL("evict", "evict", .size = 1500, .live = 1400000, .sleep_ms = 10000),
	STALL("big-free", "big_free", MIXED(256, MIB, 1024), .bytes = 2 * GIB, .threads = 2, .sleep_ms = 10000),

	BURST("interface/preloaded", 64, 40, .floor = CALL),
	BURST("interface/shared", 64, 40, .uma_worker = "worker-shared", .floor = CALL),
	BURST("interface/static", 64, 40, .uma_worker = "worker-static", .floor = LOOP),
	BURST("interface/zone-call", 64, 40, .uma_worker = "worker-zone-call", .floor = CALL),
	BURST("interface/zone-inline", 64, 40, .uma_worker = "worker-zone", .floor = LOOP),

	{ "instructions/malloc", "burst", { .size = 64, .live = 40, .rounds = 50 }, .floor = CALL },
	{ "instructions/zone", "burst", { .size = 64, .live = 40, .rounds = 50 }, .uma_worker = "worker-zone", .floor = LOOP },

	ZONE("zone/burst-40", "burst", LOOP, .size = 64, .live = 40),
	ZONE("zone/burst-1000", "burst", LOOP, .size = 256, .live = 1000),
	ZONE("zone/replace", "replace", LOOP, .size = 256, .live = 1024),
	ZONE("zone/cross", "pipeline", NULL, .size = 2 * KIB, .threads = 1, .helpers = 1),
	ZONE("batch/32", "batch", LOOP, .size = 64, .live = 32),
	ZONE("batch/32-packets", "batch", LOOP, .size = 2 * KIB, .live = 32),
	ZONE("batch/32-packets-spread", "batch", LOOP, .size = 2 * KIB, .live = 32, .spread = true),
	ZONE("batch/256", "batch", LOOP, .size = 64, .live = 256),
	{ "setup/connection", "connections", { .live = 40 }, .uma_worker = "worker-zone" },
	{ "limited/burst-40", "burst", { .size = 64, .live = 40, .zone_limit = 100000 },
	    .uma_worker = "worker-zone", .rivals = no_limit, .rivals_only = true },
	SMR("smr/read", "smr_read", .size = 64, .live = 256),
	SMR("smr/read-2-threads", "smr_read", .size = 64, .live = 256, .threads = 2),
	SMR("smr/retire", "smr_retire", .size = 64, .live = 256),
	SMR("smr/retire-with-reader", "smr_retire", .size = 64, .live = 256, .helpers = 1),

	EXTENDED("mallocx/sized", "x_sized", MIXED(8, 512, 1024)),
	EXTENDED("mallocx/aligned", "x_sized", MIXED(8, 512, 1024), .align = 64),
	EXTENDED("mallocx/zeroed", "x_zeroed", MIXED(8, 512, 1024)),
	EXTENDED("mallocx/uncached", "x_uncached", MIXED(8, 512, 1024)),
	EXTENDED("mallocx/counted", "x_counted", MIXED(8, 512, 1024)),
	EXTENDED("mallocx/resized", "x_resized", MIXED(8, 512, 1024)),
	EXTENDED("mallocx/poll", "x_poll", MIXED(8, 16 * KIB, 1024)),
	DEFRAG("moves", "defrag_moves"),
	DEFRAG("moved", "defrag_held"),

	ROW("idle/200-threads", "idle", .size = 16, .max_size = 64 * KIB, .bytes = 4 * MIB, .threads = 200, .sleep_ms = 12000),
	ROW("idle/1-thread", "idle", .size = 16, .max_size = 64 * KIB, .bytes = GIB, .sleep_ms = 2000),
	ROW("phases/256M", "phases", .bytes = 256 * MIB),
	ROW("turns/64-threads", "turns", .size = 64, .max_size = 64 * KIB, .bytes = 100 * MIB, .threads = 64),
	{ "budget/256M", "cache", { .size = 4 * KIB, .max_size = 64 * KIB, .bytes = 256 * MIB / 32 * 4 / 5, .threads = 32, .rounds = 32 },
	    .conf = "memory_limit=256M", .rivals = no_budget, .rivals_only = true },
	{ "postgres/8-idle", .load = { .threads = 8, .live = 500000, .sleep_ms = 10000 } },

	SHAPE(53),
	SHAPE(617),
};
/* clang-format on */

const size_t row_count = COUNT_OF(rows);

const struct row *
row_find(const char *name)
{
	for (size_t i = 0; i < row_count; i++)
		if (strcmp(rows[i].name, name) == 0)
			return &rows[i];
	return NULL;
}

const struct family *
row_family(const struct row *row)
{
	size_t length = strcspn(row->name, "/");

	for (const struct family *each = families; each < families + COUNT_OF(families); each++)
		if (strlen(each->name) == length && strncmp(each->name, row->name, length) == 0)
			return each;
	errx(EXIT_FAILURE, "rows.c has no family for %s", row->name);
}

bool
row_matches(const struct row *row, const char *name)
{
	const struct family *family = row_family(row);

	return strcasecmp(name, "all") == 0 || strcasecmp(name, row->name) == 0 ||
	    strcasecmp(name, family->name) == 0 || strcasecmp(name, family->group) == 0;
}
