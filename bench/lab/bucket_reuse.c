/*
 * bucket_reuse.c: FreeBSD's review D61234. A CPU that only frees pages runs out of buckets.
 */
#include <err.h>
#include <sys/param.h>

#include "document.h"
#include "experiment.h"
#include "plot.h"
#include "rows.h"
#include "text.h"

#define PAGE_KIB 4
#define DEPTH 4             /* Requests that a reader has in flight. */
#define SPEED_ROUND_SHARE 4 /* Virtual time settles sooner than the failures add up. */
#define SUPPLY_STEPS 12
#define SUPPLY_STEP_PER_READER 4
#define LONE_BUCKET_PAGES 1000000 /* At most: each takes 16 KiB of addresses. */

static unsigned int readers = 8, read_kib = 1024, file_mib = 8, rounds = 20;
/* With the patch, the review's eight readers moved 6.85 GB/s: a page each in this time. */
static unsigned int reader_ns = 4800;

static const struct option_spec options[] = {
	{ "readers", "N", "bucket-reuse: readers; the third load has half (8)", .count = &readers,
	    .most = 256 },
	{ "read-kib", "KIB", "bucket-reuse: size of a read; the second load has half (1024)",
	    .count = &read_kib, .most = 16384 },
	{ "file-mib", "MIB", "bucket-reuse: size of each reader's file (8)", .count = &file_mib,
	    .most = 4096 },
	{ "rounds", "N", "bucket-reuse: times that each file is read (20)", .count = &rounds,
	    .most = 10000 },
	{ "reader-ns", "NS", "bucket-reuse: a reader's other work for a page (4800)",
	    .count = &reader_ns, .most = 1e6 },
	{ 0 },
};

/* clang-format off */
#define STOCK { "stock", "policy=freebsd", "source=cache" }
#define PATCH { "patch", "policy=freebsd,bucket_reuse=on", "source=cache" }
#define SHARE(percent) \
	{ #percent "%", "policy=freebsd,bucket_reuse=on,reuse_percent=" #percent, "source=cache" }
/* clang-format on */

static const struct choice variants[] = {
	STOCK,
	PATCH,
	{ "secondary", "policy=freebsd", "source=secondary" },
	{ "no cache", "policy=freebsd", "source=queue" },
	{ "default", NULL, "source=cache" },
	{ 0 },
};

static const struct choice stock_and_patch[] = { STOCK, PATCH, { 0 } };

static struct choice
reads(unsigned int reader_count, unsigned int kib)
{
	return (struct choice){ format("%u x %u KiB", reader_count, kib),
		format("cpus=%u", reader_count + 1),
		format("readers=%u request_pages=%u", reader_count, kib / PAGE_KIB) };
}

/* The first load, changed. */
static struct choice
reads_with(const char *name, const char *parameters)
{
	struct choice first = reads(readers, read_kib);

	return (struct choice){ name, first.conf, format("%s %s", first.parameters, parameters) };
}

static struct experiment
played(const char *name, const char *title, const struct choice *cases, const char *columns)
{
	return (struct experiment){ name, title, "reads-played",
		format(
		    "file_pages=%zu rounds=%zu depth=%d completer=fixed supply=primed stock=0 kept=0",
		    file_mib * KIB / PAGE_KIB, experiment_scaled(rounds), DEPTH),
		cases, variants, .columns = columns };
}

static bool
run_review(json_t *results)
{
	const struct choice loads[] = { reads(readers, read_kib), reads(readers, read_kib / 2),
		reads(howmany(readers, 2), read_kib), { 0 } };
	struct experiment counts = played("counts", "The review's loads on virtual CPUs", loads,
	    "page_requests bucket_failures in_128_Bucket other_failures queue_locks all_locks cached_pages "
	    "resolutions");

	return experiment_run(&counts, results);
}

/* The review does not say what else the completing CPU does for a page, so that is swept. */
static bool
run_speeds(json_t *results)
{
	static const unsigned int completer_ns[] = { 0, 200, 400, 500, 600, 700, 1600 };
	struct choice loads[COUNT_OF(completer_ns) + 1] = {};
	struct reported reported[COUNT_OF(completer_ns) + 1] = {};

	for (size_t i = 0; i < COUNT_OF(completer_ns); i++) {
		loads[i] = reads_with(
		    format("%u", completer_ns[i]), format("completer_ns=%u", completer_ns[i]));
		reported[i] = (struct reported){ loads[i].name, "patch", "ratio", 6.85 / 4.9 };
	}

	return experiment_run(
	    &(struct experiment){ "speed",
		"The reads, by the completing CPU's other work for a page, in ns", "reads",
		format("depth=%d reader_ns=%u pages=%zu", DEPTH, reader_ns,
		    experiment_scaled(rounds * (file_mib * KIB / PAGE_KIB) / SPEED_ROUND_SHARE)),
		loads, variants, "GB/s waiting_percent locks_per_1000_pages", .speed = "GB/s",
		.modelled = true, .reported = reported },
	    results);
}

static bool
run_other_loads(json_t *results)
{
	const struct choice loads[] = {
		reads_with("readers free", "completer=local"),
		reads_with("completions move", "completer=rotating"),
		reads_with("no buckets", "supply=none"),
		reads_with("bucketdisable", "supply=frozen"),
		reads_with("bucketdisable, readers free", "supply=frozen completer=local"),
		reads_with("bucketdisable, completions move", "supply=frozen completer=rotating"),
		{ 0 },
	};
	struct experiment experiment = played("other_loads", "Other loads on virtual CPUs", loads,
	    "bucket_failures other_failures queue_locks all_locks cached_pages");

	experiment.variants = stock_and_patch;
	return experiment_run(&experiment, results);
}

static bool
run_supply(json_t *results)
{
	struct choice supplies[SUPPLY_STEPS + 1] = {};
	struct experiment experiment =
	    played("supply", "Lock acquisitions as other zones leave more spare buckets", supplies,
		"locks_per_1000_pages");

	for (unsigned int i = 0; i < SUPPLY_STEPS; i++) {
		unsigned int stock = i * SUPPLY_STEP_PER_READER * readers;

		supplies[i] = reads_with(format("%u more", stock), format("stock=%u", stock));
	}
	experiment.variants = stock_and_patch;
	return experiment_run(&experiment, results);
}

static bool
run_shares(json_t *results)
{
	static const struct choice mixes[] = {
		{ "only frees", NULL, "free_percent=100 burst=1" },
		{ "2 frees to 1", NULL, "free_percent=67 burst=1" },
		{ "even, single pages", NULL, "free_percent=50 burst=1" },
		{ "even, bursts to 16", NULL, "free_percent=50 burst=16" },
		{ "even, bursts to 256", NULL, "free_percent=50 burst=256" },
		{ 0 },
	};
	static const struct choice shares[] = { STOCK, SHARE(1), SHARE(10), SHARE(25), SHARE(50),
		SHARE(75), SHARE(90), SHARE(100), { 0 } };
	size_t pages = MIN(experiment_scaled(LONE_BUCKET_PAGES), LONE_BUCKET_PAGES);

	return experiment_run(
	    &(struct experiment){ "shares", "The share to release, on a CPU with one bucket",
		"lone-bucket", format("pages=%zu", pages), mixes, shares, "locks_per_1000_pages",
		.closed = true },
	    results);
}

static bool
run_fragmentation(json_t *results)
{
	const struct choice loads[] = {
		reads_with("reads alone", ""),
		reads_with("16 long-lived pages", "kept=16"),
		reads_with("512 long-lived pages", "kept=512"),
		{ 0 },
	};
	struct experiment experiment =
	    played("fragmentation", "Superpages left broken once the reads are over", loads,
		"superpages_needed broken_at_rest broken_after_drain");

	return experiment_run(&experiment, results);
}

static bool
run(json_t *results)
{
	static bool (*const parts[])(json_t *results) = { run_review, run_speeds, run_other_loads,
		run_supply, run_shares, run_fragmentation };
	bool succeeded = true;

	if (read_kib % (2 * PAGE_KIB) != 0 || read_kib > file_mib * KIB)
		errx(EXIT_USAGE, "--read-kib takes a multiple of %d that fits --file-mib, not %u",
		    2 * PAGE_KIB, read_kib);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		succeeded &= parts[i](results);
	return succeeded;
}

static void
plot(json_t *results)
{
	json_t *lines = must(json_object()), *by_variant, *figures;
	const char *supply, *variant;

	experiment_plot_cases(results, "speed", "ratio", "bucket-reuse", "ns");
	json_object_foreach (experiment_cases(results, "supply"), supply, by_variant) {
		json_object_foreach (by_variant, variant, figures) {
			json_array_append_new(member_at(lines, variant, json_array),
			    json_pack("[OO]", json_object_get(figures, "spare_buckets"),
				json_object_get(figures, "locks_per_1000_pages")));
		}
	}
	plot_lines(
	    &(struct chart){ "bucket-reuse-supply", "Starvation depends on the supply of buckets",
		"spare buckets at the start", "lock acquisitions per 1000 pages", .data = lines });
	json_decref(lines);
}

LAB_SCENARIO("bucket-reuse", "a CPU that only frees pages runs out of buckets", options, run, plot);
