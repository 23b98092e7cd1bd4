/*
 * footprint.c: workloads that hold a number of bytes, to see what the heap takes and gives back.
 */
#include <malloc.h>
#include <pthread.h>
#include <sys/param.h>

#include "common.h"
#include "peak.h"
#include "worker.h"

#define ROUND_INSERTS 1024 /* More than fill a cache, so that warming up does. */

/* Blocks are chained through their first word, so that no table adds to the resident set. */
struct block {
	struct block *next;
};

/* Allocates load->bytes in blocks of `size`, or of random sizes if that is 0. Returns how many. */
static size_t
hold(struct member *member, size_t size)
{
	size_t count = 0;

	for (size_t held = 0; held < member->load->bytes; count++) {
		size_t chosen = size != 0 ? size : pick_size(random_next(&member->random));
		struct block *block = written(malloc(chosen), chosen);

		block->next = member->state;
		member->state = block;
		held += chosen;
	}
	return count;
}

static void
release(struct member *member)
{
	for (struct block *block = member->state, *next; block != NULL; block = next) {
		next = block->next;
		free(block);
	}
	member->state = NULL;
}

static size_t
fresh_round(struct member *member)
{
	size_t count = hold(member, 0);

	release(member);
	return count;
}

static void
fresh_body(struct member *member)
{
	time_once(member, fresh_round);
}

/* A new process allocates `bytes` and frees them, once. */
WORKLOAD(fresh)
{
	team_run(load, fresh_body, NULL);
}

/* Counts while every thread stands still. */
static void
mark_together(const struct member *member)
{
	team_wait();
	if (member->index == 0)
		peak_mark();
	team_wait();
}

static void
report_peak_over(size_t bytes)
{
	peak_mark();
	report_value((double)peak_held().bytes / (double)bytes);
	peak_report(peak_held());
}

static void
idle_body(struct member *member)
{
	hold(member, 0);
	mark_together(member);
	release(member);
	team_wait();
	if (member->index == 0) {
		peak_mark();
		sleep_for_ms(member->load->sleep_ms);
		struct held at_rest = peak_mark();

		report_value((double)at_rest.bytes / MIB);
		peak_report(at_rest);
	}
	team_wait();
}

/* Every thread allocates `bytes`, frees them and blocks. Reports the MiB held later. */
WORKLOAD(idle)
{
	team_run(load, idle_body, NULL);
}

static void
phases_body(struct member *member)
{
	static const size_t sizes[] = { 64, 4000, 256, 100000, 1000, 20000 };
	size_t most_usable = 0;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		size_t usable = 0;

		hold(member, sizes[i]);
		for (struct block *block = member->state; block != NULL; block = block->next)
			usable += malloc_usable_size(block);
		most_usable = MAX(most_usable, usable);
		peak_mark();
		release(member);
		peak_mark();
	}
	report_peak_over(most_usable);
}

/* Holds `bytes` in one size after another. Reports the peak over the most usable bytes live. */
WORKLOAD(phases)
{
	team_run(load, phases_body, NULL);
}

static void
turns_body(struct member *member)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	hold(member, 0);
	peak_mark();
	release(member);
	peak_mark();
	pthread_mutex_unlock(&turn);
	team_wait();
}

/* One thread at a time allocates `bytes`, frees them and blocks. Reports the peak over `bytes`. */
WORKLOAD(turns)
{
	team_run(load, turns_body, NULL);
	report_peak_over(load->bytes);
}

struct cache {
	size_t count, bytes;
	struct {
		void *block;
		size_t size;
	} entries[];
};

static size_t
cache_round(struct member *member)
{
	struct cache *cache = member->state;

	for (size_t i = 0; i < ROUND_INSERTS; i++) {
		size_t size = pick_size(random_next(&member->random));

		while (cache->count > 0 && cache->bytes + size > member->load->bytes) {
			size_t victim = pick_below(random_next(&member->random), cache->count);

			free(cache->entries[victim].block);
			cache->bytes -= cache->entries[victim].size;
			cache->entries[victim] = cache->entries[--cache->count];
		}
		cache->entries[cache->count].block = written(malloc(size), size);
		cache->entries[cache->count++].size = size;
		cache->bytes += size;
	}
	return ROUND_INSERTS;
}

static void
cache_body(struct member *member)
{
	const struct load *load = member->load;
	struct cache *cache = scratch(load->bytes / load->size + 2, sizeof(cache->entries[0]));

	member->state = cache;
	time_rounds(member, cache_round);
	mark_together(member);
}

/* Each thread inserts blocks into a cache of `bytes`, and evicts at random to make room. */
WORKLOAD(cache)
{
	team_run(load, cache_body, NULL);
	peak_report(peak_held());
}
