/*
 * large_alloc.c: the 2011 thread. Where should blocks of more than a page come from?
 */
#include <sys/param.h>

#include "experiment.h"
#include "rows.h"
#include "text.h"

static unsigned int threads = 4, requests = 50000, io_kib = 128, cache_mib = 64;

static const struct option_spec options[] = {
	{ "io-threads", "N", "large-alloc: threads (4)", .count = &threads, .most = 1024 },
	{ "io-requests", "N", "large-alloc: requests in all (50000)", .count = &requests,
	    .most = 1e9 },
	{ "io-kib", "KIB", "large-alloc: the largest request (128)", .count = &io_kib,
	    .most = 16384 },
	{ "io-cache-mib", "MIB", "large-alloc: the block cache; tight memory is half that (64)",
	    .count = &cache_mib, .most = 65536 },
	{ 0 },
};

/*
 * FreeBSD 9's caches: buckets grow with use, never shrink, and are out of a reclaim's reach while a
 * CPU has them. keep_free would bound that growth.
 */
#define AS_IN_2011                                                                               \
	"policy=freebsd,grow_on_traffic=on,bucket_max_items=126,keep_free=1T,pressure_trim=off," \
	"pressure_shrink=off,pressure_purge_cpus=off,"

static const struct choice variants[] = {
	{ "mappings", AS_IN_2011 "large=mmap,zone_max=4K", NULL },
	{ "2 pages", AS_IN_2011 "large=mmap,zone_max=8K", NULL },
	{ "4 pages", AS_IN_2011 "large=mmap,zone_max=16K", NULL },
	{ "8 pages", AS_IN_2011 "large=mmap,zone_max=32K", NULL },
	{ "pool", AS_IN_2011 "large=pool,zone_max=4K", NULL },
	{ "pool, asking", AS_IN_2011 "large=pool,zone_max=4K,pressure_fragments=on", NULL },
	{ "default", NULL, NULL },
	{ 0 },
};

/* The thread gave requests a second. */
static const struct reported reported[] = { { "ample", "4 pages", "ratio", 223.0 / 153 },
	{ "ample", "8 pages", "ratio", 103.0 / 153 }, { 0 } };

static struct choice
memory(const char *name, size_t cache_share)
{
	return (struct choice){ name,
		format("memory_limit=%zu", MAX(cache_mib * MIB / cache_share, MIB)), NULL };
}

static const char *
parameters(size_t request_count)
{
	return format(
	    "source=malloc copy=1 threads=%u requests=%zu largest_bytes=%zu cache_bytes=%zu",
	    threads, experiment_scaled(request_count), io_kib * KIB, cache_mib * MIB);
}

static bool
run(json_t *results)
{
	const struct choice cases[] = { { "ample", NULL, NULL }, memory("tight", 2), { 0 } };
	const struct choice scarce_cases[] = { memory("scarce", 16), { 0 } };
	const struct experiment timed = { "volume", "Reads and writes on a volume", "volume",
		parameters(requests), cases, variants,
		"requests/s system_calls faults held/live peak_RSS_MiB hit_percent failures "
		"lowmem_events",
		.speed = "requests/s", .reported = reported };
	/* Not timed, since a variant that fails its larger requests would seem fast. */
	const struct experiment scarce = { "scarce", "A fifth of the requests, with scarce memory",
		"volume", parameters(howmany(requests, 5)), scarce_cases, variants,
		.columns = "failures hit_percent lowmem_events held/live" };

	experiment_require_memory(2 * MIB * cache_mib, "--io-cache-mib");
	bool succeeded = experiment_run(&timed, results);

	return experiment_run(&scarce, results) && succeeded;
}

static void
plot(json_t *results)
{
	experiment_plot_speed(results, "volume", "large-alloc");
}

LAB_SCENARIO(
    "large-alloc", "where blocks of more than a page should come from", options, run, plot);
