/*
 * pipeline.c: producers allocate and write items; consumers read and free them.
 *
 * Each producer has a queue to each consumer. Items travel in parcels, as they do between the
 * stages of a packet pipeline, so that the queue costs little beside the allocator.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "replace.h"

#define PARCEL_ITEMS 64
#define QUEUE_PARCELS 16
#define SPINS_BEFORE_YIELD 64
#define BATCHES_PER_PARCEL 4 /* In an exchange, one batch in so many goes to the other thread. */

struct parcel {
	alignas(CACHE_LINE) atomic_bool full; /* Its release and acquire hand `items` over. */
	alignas(CACHE_LINE) void *items[PARCEL_ITEMS];
};

struct queue {
	struct parcel parcels[QUEUE_PARCELS];
	alignas(2 * CACHE_LINE) size_t sent;     /* The producer's. */
	alignas(2 * CACHE_LINE) size_t received; /* The consumer's. */
};

static source_t the_source;
static struct queue *queues; /* By producer, then by consumer. */

/* The thread that is waited for may need this CPU. */
static void
back_off(unsigned int *spins)
{
	if (++*spins % SPINS_BEFORE_YIELD == 0)
		sched_yield();
}

ALWAYS_INLINE struct parcel *
await_empty_parcel(struct queue *queue)
{
	struct parcel *parcel = &queue->parcels[queue->sent++ % QUEUE_PARCELS];
	unsigned int spins = 0;

	while (atomic_load_explicit(&parcel->full, memory_order_acquire))
		back_off(&spins);
	return parcel;
}

static void
send_parcel(struct queue *queue, const struct load *load)
{
	size_t size = load->size;
	struct parcel *parcel = await_empty_parcel(queue);
	source_t source = the_source;

	for (size_t i = 0; i < PARCEL_ITEMS; i++)
		parcel->items[i] = written(source_get(source, size), size);
	for (size_t i = 0; load->touch == TOUCH_ALL && i < PARCEL_ITEMS; i++)
		memset(parcel->items[i], STAMP, size);
	atomic_store_explicit(&parcel->full, true, memory_order_release);
}

ALWAYS_INLINE bool
receive_parcel(struct queue *queue, const struct load *load)
{
	size_t size = load->size;
	struct parcel *parcel = &queue->parcels[queue->received % QUEUE_PARCELS];
	source_t source = the_source;

	if (!atomic_load_explicit(&parcel->full, memory_order_acquire))
		return false;
	for (size_t i = 0; load->touch == TOUCH_ALL && i < PARCEL_ITEMS; i++)
		if (memchr(parcel->items[i], 0, size) != NULL)
			fail("an item lost its contents");
	for (size_t i = 0; i < PARCEL_ITEMS; i++) {
		read_back(parcel->items[i], size);
		source_put(source, parcel->items[i]);
	}
	atomic_store_explicit(&parcel->full, false, memory_order_release);
	queue->received++;
	return true;
}

static size_t
produce_round(struct member *member)
{
	const struct load *load = member->load;
	struct queue *own = &queues[member->index * load->helpers];

	for (size_t i = 0; i < ROUND_ITEMS / PARCEL_ITEMS; i++)
		send_parcel(&own[i % load->helpers], load);
	return ROUND_ITEMS;
}

static void
produce(struct member *member)
{
	source_attach();
	time_rounds(member, produce_round);
}

static void
consume(struct member *member)
{
	const struct load *load = member->load;
	unsigned int spins = 0;

	source_attach();
	while (!team_finished()) {
		bool received = false;

		for (size_t i = 0; i < load->threads; i++)
			received |=
			    receive_parcel(&queues[i * load->helpers + member->index], load);
		if (!received)
			back_off(&spins);
	}
}

/* `threads` producers and `helpers` consumers pass items of `size`. */
WORKLOAD(pipeline)
{
	the_source = source_open(load);
	queues = scratch(load->threads * load->helpers, sizeof(*queues));
	team_run(load, produce, consume);
}

/* Replaces a run of slots. The old items go to `queue`, or are freed here if it is NULL. */
static void
replace_batch(struct member *member, struct queue *queue)
{
	size_t first =
	    pick_below(random_next(&member->random), member->load->live - PARCEL_ITEMS + 1);
	void **batch = member->slots + first;

	if (queue != NULL) {
		struct parcel *parcel = await_empty_parcel(queue);

		memcpy(parcel->items, batch, sizeof(parcel->items));
		atomic_store_explicit(&parcel->full, true, memory_order_release);
	} else {
		source_put_batch(the_source, batch, PARCEL_ITEMS);
	}
	fill_range(member, the_source, source_get, batch, PARCEL_ITEMS);
}

static size_t
exchange_round(struct member *member)
{
	struct queue *out = &queues[member->index], *in = &queues[1 - member->index];
	unsigned int spins = 0;

	for (size_t i = 0; i < QUEUE_PARCELS; i++) {
		for (size_t batch = 0; batch < BATCHES_PER_PARCEL; batch++)
			replace_batch(member, batch == 0 ? out : NULL);
		receive_parcel(in, member->load);
	}
	/* A round fits in the queue and ends with all of the other's taken, so no wait is mutual.
	 */
	while (in->received < out->sent)
		if (!receive_parcel(in, member->load))
			back_off(&spins);
	return QUEUE_PARCELS * BATCHES_PER_PARCEL * PARCEL_ITEMS;
}

static void
exchange_prepare(struct member *member)
{
	source_attach();
	fill_slots(member, the_source, source_get);
}

/* Two threads replace batches of their `live` items, and free some for each other. */
WORKLOAD(exchange)
{
	if (load->threads != 2 || load->rounds == 0)
		fail("an exchange needs two threads and a fixed number of rounds");
	the_source = source_open(load);
	queues = scratch(load->threads, sizeof(*queues));
	team_repeat(load, exchange_prepare, exchange_round);
}
