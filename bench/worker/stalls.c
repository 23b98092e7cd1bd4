/*
 * stalls.c: times each call of a thread that serves while much memory goes back to the system.
 */
#include <stdio.h>
#include <sys/param.h>

#include "common.h"
#include "replace.h"

#define KEPT_ONE_IN 5
#define REQUEST_ONE_IN 256 /* The share of the live set that a request replaces. */
#define DIGIT_BITS 6

/* A time is counted under its leading bits, and the number of bits after them. */
static uint64_t counts[64][1 << DIGIT_BITS], calls, longest_ns;

static void
note_call(uint64_t start_ns)
{
	uint64_t ns = now_ns() - start_ns;
	int shift = MAX(0, 64 - DIGIT_BITS - __builtin_clzll(ns | 1));

	counts[shift][ns >> shift]++;
	calls++;
	longest_ns = MAX(longest_ns, ns);
}

static uint64_t
quantile_ns(double fraction)
{
	uint64_t seen = 0;

	for (size_t shift = 0; shift < COUNT_OF(counts); shift++) {
		for (uint64_t digits = 0; digits < COUNT_OF(counts[0]); digits++) {
			seen += counts[shift][digits];
			if ((double)seen >= fraction * (double)calls)
				return digits << shift;
		}
	}
	return longest_ns;
}

static void
free_timed(void **slots, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t start_ns = now_ns();

		free(slots[i]);
		note_call(start_ns);
	}
}

/* Each request replaces some of the first `live` items, and a pause of a millisecond follows. */
static void
serve(struct member *member, size_t live)
{
	size_t count = MAX(1, live / REQUEST_ONE_IN);
	uint64_t end_ns = now_ns() + (uint64_t)member->load->sleep_ms * NS_PER_MS;

	do {
		void **slots =
		    member->slots + pick_below(random_next(&member->random), live - count);

		free_timed(slots, count);
		for (size_t i = 0; i < count; i++) {
			size_t size = pick_size(random_next(&member->random));
			uint64_t start_ns = now_ns();

			slots[i] = malloc(size);
			note_call(start_ns);
			written(slots[i], size);
		}
		sleep_for_ms(1);
	} while (now_ns() < end_ns);
	printf("p99.9 %.3f\nlongest %.3f\n", (double)quantile_ns(0.999) / NS_PER_US,
	    (double)longest_ns / NS_PER_US);
}

static void
evict_body(struct member *member)
{
	size_t live = member->load->live, kept = live / KEPT_ONE_IN;
	const uint32_t *order = shuffled(&member->random, live);

	for (size_t i = 0; i < live; i++) {
		size_t size = pick_size(random_next(&member->random));

		member->slots[order[i]] = written(malloc(size), size);
	}
	free_timed(member->slots + kept, live - kept);
	serve(member, kept);
}

/* A cache of `live` items evicts most at random, and serves for `sleep_ms`. */
WORKLOAD(evict)
{
	team_run(load, evict_body, NULL);
}

static void
big_free_body(struct member *member)
{
	const struct load *load = member->load;

	if (member->index == 0) {
		fill_slots(member, NULL, source_get);
		team_wait();
		serve(member, load->live);
	} else {
		void *block = written(malloc(load->bytes), load->bytes);

		team_wait();
		sleep_for_ms(load->sleep_ms / 100);
		free(block);
	}
	team_wait();
}

/* One thread serves for `sleep_ms`. Soon after it starts, another frees a block of `bytes`. */
WORKLOAD(big_free)
{
	team_run(load, big_free_body, NULL);
}
