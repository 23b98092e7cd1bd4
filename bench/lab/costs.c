/*
 * costs.c: measures virtual time's costs on this machine, and then checks what they predict against
 * real threads, on loads that they were not measured on.
 */
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <uma/policy.h>

#include "common.h"
#include "document.h"
#include "experiment.h"
#include "load/load.h"
#include "reading.h"
#include "text.h"
#include "vtime.h"

#define BURST_ITEMS 64
#define FAULT_PAGES 16
#define PROBES 10000 /* At --scale 1. The cheapest steps are repeated more. */

static size_t probes;
static uma_zone_t zones[2];
static char *pages;
static uint64_t locks_counted;
static double measured_ns[COSTS];
static alignas(2 * CACHE_LINE) atomic_size_t ball;
static alignas(2 * CACHE_LINE) atomic_bool is_over;

static double
ns_of(void (*probe)(void), size_t count)
{
	probe();
	uint64_t start_ns = now_ns();

	for (size_t i = 0; i < count; i++)
		probe();
	return (double)(now_ns() - start_ns) / (double)count;
}

static void
burst_in(uma_zone_t zone)
{
	void *items[BURST_ITEMS];

	for (size_t i = 0; i < BURST_ITEMS; i++)
		items[i] = uma_zalloc(zone, M_WAITOK);
	for (size_t i = 0; i < BURST_ITEMS; i++)
		uma_zfree(zone, items[i]);
}

static void
cached_burst(void)
{
	static uma_zone_t zone;

	if (zone == NULL)
		zone = uma_zcreate("cached", 64, NULL, NULL, NULL, NULL, 0, 0);
	burst_in(zone);
}

/* One zone trades buckets of two, and the other has none. */
static void
slow_bursts(void)
{
	burst_in(zones[0]);
	burst_in(zones[1]);
}

static uint64_t
count_locks(enum uma_event event, const void *address, size_t bytes)
{
	(void)address, (void)bytes;
	locks_counted += event == UMA_EVENT_LOCK;
	return 0;
}

static void
map_and_unmap(void)
{
	munmap(scratch(1, 1), 2);
}

static void
write_and_discard(size_t bytes)
{
	check(madvise(written(pages, bytes), bytes, MADV_DONTNEED) != 0 ? errno : 0, "madvise");
}

static void
fault_many(void)
{
	write_and_discard((size_t)FAULT_PAGES * PAGE_BYTES);
}

static void
fault_one(void)
{
	write_and_discard(PAGE_BYTES);
}

static void
return_the_ball(size_t side)
{
	for (size_t turn = side; turn < 20 * probes; turn += 2) {
		while (ball != turn)
			continue;
		ball = turn + 1;
	}
}

/* Spins until it is over, and adds up the gaps that are too long for the loop itself. */
static uint64_t
lost_ns(void)
{
	uint64_t lost = 0;

	for (uint64_t then_ns = now_ns(), next_ns; !is_over; then_ns = next_ns) {
		next_ns = now_ns();
		lost += next_ns - then_ns > NS_PER_US / 5 ? next_ns - then_ns : 0;
	}
	return lost;
}

static void
probe_on_two(struct member *member)
{
	double alone_ns = 0;

	if (member->index == 0) {
		measured_ns[COST_CALL] = ns_of(cached_burst, probes) / (2 * BURST_ITEMS);
		measured_ns[COST_LOCK] = ns_of(slow_bursts, probes);
		measured_ns[COST_SYSCALL] = ns_of(map_and_unmap, probes) / 2;
		alone_ns = ns_of(fault_one, probes);
		measured_ns[COST_FAULT] =
		    (ns_of(fault_many, probes) - alone_ns) / (FAULT_PAGES - 1);
	}
	team_wait();
	uint64_t start_ns = now_ns();

	return_the_ball(member->index);
	if (member->index == 1) {
		measured_ns[COST_INTERRUPT] = (double)lost_ns() / (double)probes;
		return;
	}
	measured_ns[COST_HANDOVER] = (double)(now_ns() - start_ns) / (double)(20 * probes);
	measured_ns[COST_SHOOTDOWN] = ns_of(fault_one, probes) - alone_ns;
	is_over = true;
}

LOAD("costs")
{
	probes = MAX(parameter("probes"), 1);
	pages = scratch(FAULT_PAGES, PAGE_BYTES);
	zones[0] = uma_zcreate("traded", PAGE_BYTES, NULL, NULL, NULL, NULL, 0, 0);
	zones[1] = uma_zcreate("bare", 256, NULL, NULL, NULL, NULL, 0, UMA_ZONE_NOBUCKET);
	team_run(&(struct load){ .threads = 2 }, probe_on_two, NULL);
	slow_bursts();
	uma_clock_model(count_locks);
	slow_bursts();
	measured_ns[COST_LOCK] =
	    (measured_ns[COST_LOCK] - 4 * BURST_ITEMS * measured_ns[COST_CALL]) /
	    (double)locks_counted;
	for (size_t i = 0; i < COSTS; i++)
		report_real(vtime_cost_names[i], measured_ns[i]);
}

static bool
calibrate(json_t *results)
{
	static const struct choice here[] = { { "ns", "policy=freebsd", NULL }, { 0 } };
	static const struct choice measured[] = { { "measured", NULL, NULL }, { 0 } };
	bool succeeded =
	    experiment_run(&(struct experiment){ "calibration", "The costs on this machine",
			       "costs", format("probes=%zu", experiment_scaled(PROBES)), here,
			       measured, "call lock handover syscall fault shootdown interrupt",
			       .speed = "handover", .closed = true },
		results);
	json_t *figures = json_object_get(
	    json_object_get(experiment_cases(results, "calibration"), "ns"), "measured");

	for (size_t i = 0; succeeded && figures != NULL && i < COSTS; i++)
		vtime_costs[i] = (unsigned int)lround(
		    fmax(reading_range(json_object_get(figures, vtime_cost_names[i])).median, 1));
	return succeeded;
}

/* Runs it both ways, and adds to the modelled figures how far each ratio is from the timed one. */
static bool
validate(struct experiment experiment, json_t *results)
{
	const char *name = experiment.name, *a_case, *variant;
	json_t *by_variant, *figures;

	experiment.columns = format("%s failures", experiment.speed);
	experiment.name = format("%s_timed", name);
	bool succeeded = experiment_run(&experiment, results);
	json_t *timed = experiment_cases(results, experiment.name);

	experiment.columns = format("%s timed_ratio error_percent failures", experiment.speed);
	experiment.name = name;
	experiment.modelled = true;
	succeeded &= experiment_run(&experiment, results);
	json_object_foreach (experiment_cases(results, name), a_case, by_variant) {
		json_object_foreach (by_variant, variant, figures) {
			json_t *ratio = json_object_get(
			    json_object_get(json_object_get(timed, a_case), variant), "ratio");
			double error = reading_range(json_object_get(figures, "ratio")).median /
				reading_range(ratio).median -
			    1;

			json_object_set(figures, "timed_ratio", ratio);
			json_object_set_new(
			    figures, "error_percent", json_real(round(100 * error)));
		}
	}
	return succeeded;
}

static const struct choice machines[] = { { "1 CPU", "huge_pages=off,cpus=1", "cpus=1" },
	{ "2 CPUs", "huge_pages=off,cpus=2", "cpus=2" }, { 0 } };

static const struct choice reader_loads[] = { { "2 CPUs, no other work", "cpus=2",
						  "reader_ns=0 completer_ns=0" },
	{ "2 CPUs, 200 ns a page", "cpus=2", "reader_ns=200 completer_ns=200" }, { 0 } };

static const struct choice reader_variants[] = { { "stock", "policy=freebsd", "source=cache" },
	{ "patch", "policy=freebsd,bucket_reuse=on", "source=cache" },
	{ "no cache", "policy=freebsd", "source=queue" }, { 0 } };

static const struct choice server_variants[] = { { "no zones", "policy=freebsd",
						     "zone_bytes=4096" },
	{ "no caches", "policy=freebsd,bucket_max_items=0", NULL },
	{ "freebsd", "policy=freebsd", NULL }, { "default", NULL, NULL }, { 0 } };

static const struct choice volume_variants[] = { { "mappings", "policy=freebsd",
						     "source=arena zone_bytes=4096" },
	{ "8 pages", "policy=freebsd", "source=arena zone_bytes=32768" },
	{ "32 pages", "policy=freebsd", "source=arena zone_bytes=131072" },
	{ "pool", "policy=freebsd,zone_max=4K", "source=malloc" }, { 0 } };

static const struct choice malloc_variants[] = { { "no caches", "bucket_max_items=0", NULL },
	{ "freebsd", "policy=freebsd", NULL }, { "default", NULL, NULL }, { 0 } };

static bool
run(json_t *results)
{
	const struct experiment loads[] = {
		{ "reads", "The reads", "reads",
		    format(
			"readers=1 request_pages=256 depth=4 pages=%zu", experiment_scaled(200000)),
		    reader_loads, reader_variants, .speed = "GB/s" },
		{ "server", "The file server, in 128 MiB", "file-server",
		    format(
			"source=arena zone_bytes=131072 zone_steps=4 largest_bytes=131072 phases=4 "
			"request_ns=8000 disk_ns=0 memory_bytes=%zu data_bytes=%zu requests=%zu",
			128 * MIB, 384 * MIB, experiment_scaled(16000)),
		    machines, server_variants, .speed = "requests/s" },
		{ "volume", "The volume, in 96 MiB", "volume",
		    format(
			"zone_steps=1 largest_bytes=131072 record_bytes=0 request_ns=8000 disk_ns=0 "
			"memory_bytes=%zu data_bytes=%zu requests=%zu",
			96 * MIB, 640 * MIB, experiment_scaled(8000)),
		    machines, volume_variants, .speed = "requests/s" },
		{ "malloc", "Replacing blocks of 4 to 256 KiB", "many-cpus",
		    format(
			"pattern=replace live=64 least_bytes=4096 octaves=6 work_ns=50 operations=%zu",
			experiment_scaled(100000)),
		    machines, malloc_variants, .speed = "operations/s" },
	};
	unsigned int given[COSTS];

	memcpy(given, vtime_costs, sizeof(given));
	bool succeeded = calibrate(results);

	for (size_t i = 0; i < COUNT_OF(loads); i++)
		succeeded &= validate(loads[i], results);
	memcpy(vtime_costs, given, sizeof(given));
	return succeeded;
}

LAB_SCENARIO(
    "costs", "virtual time's costs here, and its errors against real threads", NULL, run, NULL);
