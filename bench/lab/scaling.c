/*
 * scaling.c: what two cores cannot show by time. How long would a large machine's CPUs wait at
 * locks, and does an operation cost more when there is ten times as much of everything?
 */
#include "experiment.h"
#include "text.h"

static unsigned int work_ns = 50;

static const struct option_spec options[] = {
	{ "work-ns", "NS", "scaling: other work for each operation (50)", .count = &work_ns,
	    .most = 1e6 },
	{ 0 },
};

static const struct choice loads[] = {
	{ "replace 8-512 B", NULL, "pattern=replace live=1024 least_bytes=8 octaves=6" },
	{ "replace 4-256 KiB", NULL, "pattern=replace live=64 least_bytes=4096 octaves=6" },
	{ "replace 0.25-2 MiB", NULL,
	    "pattern=replace live=8 least_bytes=262145 octaves=3 operations=4096" },
	{ "bursts of 64 B", NULL, "pattern=burst live=8192 least_bytes=64 octaves=0" },
	{ "bursts of 64 KiB", NULL, "pattern=burst live=64 least_bytes=65536 octaves=0" },
	{ "cross 1500 B", NULL, "pattern=cross live=64 least_bytes=1500 octaves=0" },
	{ 0 },
};

static const struct choice machines[] = { { "2 CPUs", "cpus=2", "cpus=2" },
	{ "24 CPUs", "cpus=24", "cpus=24" }, { "256 CPUs", "cpus=256", "cpus=256" }, { 0 } };

static const struct choice sizes[] = {
	{ "base", NULL, NULL },
	{ "10x heap", NULL, "live=2000000" },
	{ "10x CPUs", NULL, "cpus=40" },
	{ "10x zones", NULL, "zones=10000" },
	{ 0 },
};

static bool
run(json_t *results)
{
	static const struct choice one_case[] = { { "64 B items", NULL, NULL }, { 0 } };
	const struct experiment locks = { "cpus", "malloc's speed on each CPU", "many-cpus",
		format("work_ns=%u operations=%zu", work_ns, experiment_scaled(16384)), loads,
		machines, "operations/s ns waiting_percent at_one_lock shootdowns KiB/CPU",
		.speed = "operations/s", .modelled = true, .closed = true };
	const struct experiment tenfold = { "tenfold",
		"Random replacement in 1,000 zones of 200 items, from 4 CPUs", "tenfold",
		format("zones=1000 cpus=4 live=200000 operations=%zu", experiment_scaled(4000000)),
		one_case, sizes, "ns ns_of_misses", .speed = "operations/s", .closed = true };
	bool succeeded = experiment_run(&locks, results);

	return experiment_run(&tenfold, results) && succeeded;
}

static void
plot(json_t *results)
{
	experiment_plot_speed(results, "tenfold", "scaling");
	experiment_plot_speed(results, "cpus", "scaling-cpus");
}

LAB_SCENARIO(
    "scaling", "speed on 2 to 256 CPUs, and costs at ten times the size", options, run, plot);
