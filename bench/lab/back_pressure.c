/*
 * back_pressure.c: the 2013 proposal. What should caches do when memory runs short?
 */
#include "document.h"
#include "experiment.h"
#include "plot.h"
#include "rows.h"
#include "text.h"

#define AMPLE_TIMES 20 /* The proposal's machine had 2 GB or 40. */
#define DATA_TIMES 3
#define LONGER_TIMES 4 /* Buckets take a while to outgrow a small memory. */

static unsigned int cpus = 24, tight_mib = 2048, phases = 12, requests = 240000, disk_ns = 1;

static const struct option_spec options[] = {
	{ "cpus", "N", "back-pressure: CPUs (24)", .count = &cpus, .most = 1024 },
	{ "tight-mib", "MIB", "back-pressure: tight memory; ample is 20 times that (2048)",
	    .count = &tight_mib, .most = 65536 },
	{ "phases", "N", "back-pressure: shifts of the load (12)", .count = &phases,
	    .most = 10000 },
	{ "requests", "N", "back-pressure: requests in all (240000)", .count = &requests,
	    .most = 1e9 },
	{ "disk-ns", "NS", "back-pressure: the wait for a read that misses (1)", .count = &disk_ns,
	    .most = 1e9 },
	{ 0 },
};

/* The kernel had no working set to trim to then, and filled each bucket that it imported. */
#define AS_IN_2013 "policy=freebsd,pressure_trim=off,fill_buckets=on,"

/* clang-format off */
#define NO_CACHES { "no caches", AS_IN_2013 "bucket_max_items=0", NULL }
#define PURGE { "purge", AS_IN_2013 "pressure_shrink=off", NULL }
#define DRAIN { "drain", AS_IN_2013 "pressure_shrink=off,pressure_purge_cpus=off", NULL }
#define PROPOSAL { "proposal", AS_IN_2013, NULL }
#define DEFAULT { "default", NULL, NULL }
/* clang-format on */

static const struct choice ample_variants[] = { { "no zones", AS_IN_2013, "zone_bytes=4096" },
	NO_CACHES, PROPOSAL, DEFAULT, { 0 } };

static const struct choice tight_variants[] = {
	PURGE,
	DRAIN,
	PROPOSAL,
	{ "FreeBSD 13", "policy=freebsd,pressure_drain=off", NULL },
	NO_CACHES,
	DEFAULT,
	{ 0 },
};

/* Where draining alone fails it seems fast, so there it is only counted. */
static const struct choice survivors[] = { PURGE, PROPOSAL, DEFAULT, { 0 } };
static const struct choice drain_alone[] = { DRAIN, { 0 } };

/* The report does not say how much else a request costs, so that is swept. */
static const struct choice works[] = { { "4 us", NULL, "request_ns=4000" },
	{ "16 us", NULL, "request_ns=16000" }, { "32 us", NULL, "request_ns=32000" },
	{ "64 us", NULL, "request_ns=64000" }, { "256 us", NULL, "request_ns=256000" }, { 0 } };

/* `gain` is what the report gave for the proposal. */
static bool
run_with(json_t *results, struct experiment experiment, size_t mib, double gain)
{
	struct choice cases[LIST_MAX] = {};
	struct reported reported[LIST_MAX] = {};

	for (size_t i = 0; experiment.cases[i].name != NULL; i++) {
		cases[i] = experiment.cases[i];
		cases[i].conf = format("cpus=%u", cpus);
		reported[i] = (struct reported){ cases[i].name, "proposal", "ratio", gain };
	}
	experiment.load = "file-server";
	experiment.parameters = format(
	    "source=arena zone_bytes=131072 zone_steps=4 largest_bytes=131072 cpus=%u "
	    "phases=%u requests=%zu request_ns=4000 disk_ns=%u data_bytes=%zu memory_bytes=%zu",
	    cpus, phases, experiment_scaled(requests), disk_ns, DATA_TIMES * MIB * tight_mib,
	    mib * MIB);
	experiment.cases = cases;
	experiment.reported = reported;
	experiment.columns = "requests/s hit_percent failures lowmem_events purges block_cache_MiB "
			     "in_buckets_MiB largest_bucket_KiB";
	experiment.speed = experiment.variants != drain_alone ? "requests/s" : NULL;
	experiment.modelled = true;
	return experiment_run(&experiment, results);
}

static struct choice
smaller(unsigned int share)
{
	const size_t bytes = tight_mib * MIB / share;

	return (struct choice){ format("%g MiB", (double)bytes / MIB), NULL,
		format("memory_bytes=%zu data_bytes=%zu requests=%zu phases=%u", bytes,
		    DATA_TIMES * bytes, LONGER_TIMES * experiment_scaled(requests),
		    LONGER_TIMES * phases) };
}

static bool
run(json_t *results)
{
	const struct choice memories[] = { smaller(1), smaller(4), smaller(8), smaller(16),
		smaller(64), { 0 } };
	bool succeeded = run_with(results,
	    (struct experiment){ "ample", "A file server with ample memory", .cases = works,
		.variants = ample_variants },
	    (size_t)AMPLE_TIMES * tight_mib, 2);

	succeeded &= run_with(results,
	    (struct experiment){ "tight", "A file server with tight memory", .cases = works,
		.variants = tight_variants },
	    tight_mib, 1.5);
	succeeded &= run_with(results,
	    (struct experiment){ "memory", "Longer runs in less and less memory, at 4 us a request",
		.cases = memories, .variants = survivors },
	    tight_mib, 1.5);
	succeeded &= run_with(results,
	    (struct experiment){ "survival", "The same with no purge at all", .cases = memories,
		.variants = drain_alone },
	    tight_mib, 1.5);
	return succeeded;
}

static void
plot(json_t *results)
{
	json_t *lines = must(json_object()), *figures;
	const char *variant;

	experiment_plot_cases(
	    results, "ample", "ratio", "back-pressure-ample", "other work for a request");
	experiment_plot_cases(results, "memory", "ratio", "back-pressure-memory", "memory");
	json_object_foreach (
	    json_object_get(experiment_cases(results, "memory"), smaller(1).name), variant, figures)
		json_object_set(
		    lines, variant, json_object_get(figures, "in_buckets_MiB_over_time"));
	plot_lines(
	    &(struct chart){ "back-pressure-cached", "A longer run with tight memory, for one seed",
		"thousands of requests", "MiB of free items in buckets", .data = lines });
	json_decref(lines);
}

LAB_SCENARIO("back-pressure", "what caches should do when memory runs short", options, run, plot);
