/*
 * back_pressure.c: the 2013 proposal. What should caches do when memory runs short?
 */
#include <sys/param.h>

#include "experiment.h"
#include "plot.h"
#include "rows.h"
#include "text.h"

#define AMPLE_TIMES 20 /* The proposal's machine had 2 GB or 40. */
#define DATA_TIMES 3
#define SAMPLES 240

static unsigned int cpus = 24, threads = 2, tight_mib = 128, block_kib = 128, phases = 12;
static unsigned int requests = 120000;

static const struct option_spec options[] = {
	{ "cpus", "N", "back-pressure: virtual CPUs (24)", .count = &cpus, .most = 1024 },
	{ "players", "N", "back-pressure: threads that play them when timed (2)", .count = &threads,
	    .most = 256 },
	{ "tight-mib", "MIB", "back-pressure: tight memory; ample is 20 times that (128)",
	    .count = &tight_mib, .most = 65536 },
	{ "block-kib", "KIB", "back-pressure: the largest block (128)", .count = &block_kib,
	    .most = 16384 },
	{ "phases", "N", "back-pressure: shifts of the load (12)", .count = &phases,
	    .most = 10000 },
	{ "requests", "N", "back-pressure: requests in all (120000)", .count = &requests,
	    .most = 1e9 },
	{ 0 },
};

#define DRAIN "policy=freebsd,pressure_trim=off,"

/* The first has no zones to count, so it is only timed. */
static const struct choice variants[] = {
	{ "no zones", "policy=freebsd,zone_max=4K,large=mmap", "source=malloc" },
	{ "no caches", "policy=freebsd,bucket_max_items=0", NULL },
	{ "drain", DRAIN "pressure_shrink=off,pressure_purge_cpus=off", NULL },
	{ "purge", DRAIN "pressure_shrink=off,pressure_purge_soon=on", NULL },
	{ "shrink", DRAIN "pressure_purge_cpus=off", NULL },
	{ "proposal", DRAIN "pressure_purge_cpus=on", NULL },
	{ "trim", "policy=freebsd,pressure_drain=off", NULL },
	{ "default", NULL, NULL },
	{ 0 },
};

static struct choice
memory(const char *name, unsigned int mib)
{
	return (struct choice){ name, format("cpus=%u,memory_limit=%uM", cpus, mib), NULL };
}

static bool
run(json_t *results)
{
	const struct choice cases[] = { memory("ample", AMPLE_TIMES * tight_mib),
		memory("tight", tight_mib), { 0 } };
	const char *load = format("source=zones cpus=%u phases=%u requests=%zu largest_bytes=%zu "
				  "data_bytes=%zu",
	    cpus, phases, experiment_scaled(requests), block_kib * KIB,
	    DATA_TIMES * MIB * tight_mib);
	const struct experiment counts = { "counts", "A file server on virtual CPUs", "file-server",
		format("%s threads=1 copy=0 samples=%d", load, SAMPLES), cases, variants + 1,
		.columns =
		    "hit_percent failures lowmem_events purges contentions block_cache_MiB in_buckets_MiB "
		    "in_buckets_peak bucket_size_peak" };
	const struct experiment timed = { "timed", "A file server on threads, with its data",
		"file-server", format("%s threads=%u copy=1 samples=0", load, MIN(threads, cpus)),
		cases, variants,
		"requests/s hit_percent failures lowmem_events purges system_calls faults peak_RSS_MiB",
		.speed = "requests/s" };

	experiment_require_memory(2 * MIB * DATA_TIMES * tight_mib, "--tight-mib");
	bool succeeded = experiment_run(&counts, results);

	return experiment_run(&timed, results) && succeeded;
}

static void
plot_series(
    json_t *results, const char *a_case, const char *name, const char *figure, const char *axis)
{
	json_t *lines = must(json_object()), *figures;
	const char *variant;

	json_object_foreach (
	    json_object_get(experiment_cases(results, "counts"), a_case), variant, figures)
		json_object_set(lines, variant, json_object_get(figures, figure));
	plot_lines(&(struct chart){ format("back-pressure-%s-%s", a_case, name),
	    format("A file server with %s memory", a_case), "thousands of requests", axis,
	    .data = lines });
	json_decref(lines);
}

static void
plot(json_t *results)
{
	const char *a_case;
	json_t *by_variant;

	experiment_plot_speed(results, "timed", "back-pressure");
	json_object_foreach (experiment_cases(results, "counts"), a_case, by_variant) {
		plot_series(results, a_case, "cached", "in_buckets_MiB_over_time",
		    "MiB of free items in buckets");
		plot_series(
		    results, a_case, "buckets", "bucket_size_over_time", "mean bucket size");
		plot_series(results, a_case, "blocks", "block_cache_MiB_over_time",
		    "MiB in the block cache");
	}
}

LAB_SCENARIO("back-pressure", "what caches should do when memory runs short", options, run, plot);
