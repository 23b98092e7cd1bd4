/*
 * reads_played.c: the load of reads.c with no contention, for counts, and its relatives.
 *
 * In each tick every reader completes one of its requests, at random, and sends another.
 *   completer  the CPU that frees: a `fixed` one, the `local` reader, or each in turn (`rotating`)
 *   supply     spare buckets: `none`, `primed` on each CPU, or `frozen` after that by bucketdisable
 *   stock      that many more spare buckets, left by an ordinary zone
 *   kept       long-lived pages, of which each request replaces one
 */
#include <sys/param.h>
#include <uma/pressure.h>

#include "load.h"
#include "page_queue.h"
#include "pages.h"

enum completer {
	COMPLETER_FIXED,
	COMPLETER_LOCAL,
	COMPLETER_ROTATING
};

enum supply {
	SUPPLY_NONE,
	SUPPLY_PRIMED,
	SUPPLY_FROZEN
};

static uma_vcpu_t *cpus; /* The readers, and then the completion CPU. */
static size_t reader_count, request_pages, depth, kept_count;
static enum completer completer;
static void **in_flight, **kept;
static uint64_t random_state;

/* A burst of frees fills buckets, and a reclaim then empties them. */
static void
stock_buckets(size_t count)
{
	uma_zone_t zone = uma_zcreate("burst", 128, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	void **items = scratch(count * PAGES_PER_BUCKET, sizeof(void *));
	uma_vcpu_t cpu = *vcpus_create(1);

	uma_vcpu_bind(cpu);
	for (size_t i = 0; i < count * PAGES_PER_BUCKET; i++)
		items[i] = uma_zalloc(zone, M_WAITOK);
	uma_zfree_batch(zone, items, count * PAGES_PER_BUCKET);
	uma_zone_reclaim(zone, UMA_RECLAIM_DRAIN_CPU);
	uma_vcpu_bind(NULL);
	uma_vcpu_destroy(cpu);
}

static void
complete(size_t reader, size_t slot, size_t tick)
{
	void **pages = in_flight + (reader * depth + slot) * request_pages;
	size_t cpu = completer == COMPLETER_FIXED ? reader_count
	    : completer == COMPLETER_LOCAL        ? reader
						  : tick % (reader_count + 1);

	uma_vcpu_bind(cpus[cpu]);
	if (*pages != NULL)
		pages_put(pages, request_pages);
}

static void
replace_kept_page(void)
{
	void **page = &kept[pick_below(random_next(&random_state), kept_count)];

	if (*page != NULL)
		pages_put(page, 1);
	pages_get(page, 1);
}

static void
play(size_t first_tick, size_t end_tick)
{
	for (size_t tick = first_tick; tick < end_tick; tick++) {
		for (size_t reader = 0; reader < reader_count; reader++) {
			size_t slot = pick_below(random_next(&random_state), depth);

			complete(reader, slot, tick);
			uma_vcpu_bind(cpus[reader]);
			pages_get(
			    in_flight + (reader * depth + slot) * request_pages, request_pages);
			if (kept_count != 0)
				replace_kept_page();
		}
	}
}

static void
report_fragmentation(void)
{
	size_t held = 0;

	for (size_t i = 0; i < reader_count * depth; i++)
		complete(i / depth, i % depth, 0);
	for (size_t i = 0; i < kept_count; i++)
		held += kept[i] != NULL;
	report_count("superpages_needed", howmany(held, SUPERPAGE_PAGES));
	report_count("broken_at_rest", page_queue_broken_superpages());
	pages_drain();
	report_count("broken_after_drain", page_queue_broken_superpages());
}

LOAD("reads-played")
{
	enum supply supply = PARAMETER_CHOICE("supply", "none", "primed", "frozen");

	completer = PARAMETER_CHOICE("completer", "fixed", "local", "rotating");
	reader_count = parameter("readers");
	request_pages = parameter("request_pages");
	depth = parameter("depth");
	kept_count = parameter("kept");
	size_t file_requests = parameter("file_pages") / request_pages;
	size_t ticks = parameter("rounds") * file_requests;

	uma_clock_step(0);
	cpus = vcpus_create(reader_count + 1);
	in_flight = scratch(reader_count * depth * request_pages, sizeof(void *));
	kept = scratch(kept_count, sizeof(void *));
	pages_open(reader_count * depth * request_pages + kept_count);
	for (size_t i = 0; supply != SUPPLY_NONE && i <= reader_count; i++) {
		uma_vcpu_bind(cpus[i]);
		pages_prime_cpu();
	}
	stock_buckets(parameter("stock"));
	report_count("spare_buckets", pages_spare_buckets());
	pages_start_counting();
	play(0, file_requests);
	uma_set_bucketdisable(supply == SUPPLY_FROZEN);
	play(file_requests, ticks);
	pages_report(ticks * reader_count * (request_pages + (kept_count != 0)));
	report_fragmentation();
}
