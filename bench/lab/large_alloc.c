/*
 * large_alloc.c: the 2011 thread. Where should blocks of more than a page come from?
 */
#include "experiment.h"
#include "rows.h"
#include "text.h"

static unsigned int cpus = 4, requests = 40000, io_kib = 128, memory_mib = 1536, volume_mib = 10240;
static unsigned int request_ns = 10000, disk_ns = 1;

static const struct option_spec options[] = {
	{ "io-threads", "N", "large-alloc: CPUs, each with one client (4)", .count = &cpus,
	    .most = 1024 },
	{ "io-requests", "N", "large-alloc: requests in all (40000)", .count = &requests,
	    .most = 1e9 },
	{ "io-kib", "KIB", "large-alloc: the largest request (128)", .count = &io_kib,
	    .most = 16384 },
	{ "io-cache-mib", "MIB", "large-alloc: memory (1536)", .count = &memory_mib,
	    .most = 65536 },
	{ "io-volume-mib", "MIB", "large-alloc: the volume (10240)", .count = &volume_mib,
	    .most = 1e6 },
	{ "io-request-ns", "NS", "large-alloc: other work for a request (10000)",
	    .count = &request_ns, .most = 1e9 },
	{ "io-disk-ns", "NS", "large-alloc: the wait for a read that misses (1)", .count = &disk_ns,
	    .most = 1e9 },
	{ 0 },
};

/*
 * FreeBSD 9's caches: buckets grow with use, never shrink, and are out of a reclaim's reach while a
 * CPU has them. keep_free would bound that growth, and pace_growth would slow it.
 */
#define AS_IN_2011                                                                                 \
	"policy=freebsd,grow_on_traffic=on,pace_growth=off,age_buckets=off,ramp_imports=off,"      \
	"fill_buckets=on,bucket_max_items=126,keep_free=1T,pressure_trim=off,pressure_shrink=off," \
	"pressure_purge_cpus=off,pressure_no_buckets=off,"

static const struct choice variants[] = {
	{ "mappings", AS_IN_2011, "source=arena zone_bytes=4096" },
	{ "4 pages", AS_IN_2011, "source=arena zone_bytes=16384" },
	{ "8 pages", AS_IN_2011, "source=arena zone_bytes=32768" },
	{ "32 pages", AS_IN_2011, "source=arena zone_bytes=131072" },
	{ "pool", AS_IN_2011 "zone_max=4K,pressure_fragments=on", "source=malloc" },
	{ "default", NULL, "source=malloc" },
	{ 0 },
};

/* The thread does not say into what buffers ZFS cut a request, so that is swept. */
static const struct choice records[] = { { "whole", NULL, "record_bytes=0" },
	{ "32 KiB", NULL, "record_bytes=32768" }, { "16 KiB", NULL, "record_bytes=16384" }, { 0 } };

/* The thread gave requests a second. */
#define REPORTED(a_case) \
	{ a_case, "4 pages", "ratio", 223.0 / 153 }, { a_case, "8 pages", "ratio", 103.0 / 153 }

static const struct reported reported[] = { REPORTED("whole"), REPORTED("32 KiB"),
	REPORTED("16 KiB"), { 0 } };

static bool
run(json_t *results)
{
	return experiment_run(
	    &(struct experiment){ "volume", "Reads and writes on a volume, by the size of a buffer",
		"volume",
		format("zone_steps=1 cpus=%u requests=%zu largest_bytes=%zu memory_bytes=%zu "
		       "data_bytes=%zu request_ns=%u disk_ns=%u",
		    cpus, experiment_scaled(requests), io_kib * KIB, memory_mib * MIB,
		    volume_mib * MIB, request_ns, disk_ns),
		records, variants,
		"requests/s hit_percent failures lowmem_events faults shootdowns block_cache_MiB in_buckets_MiB free_when_refused_MiB",
		.speed = "requests/s", .modelled = true, .reported = reported },
	    results);
}

static void
plot(json_t *results)
{
	experiment_plot_speed(results, "volume", "large-alloc");
}

LAB_SCENARIO(
    "large-alloc", "where blocks of more than a page should come from", options, run, plot);
