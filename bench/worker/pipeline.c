/*
 * pipeline.c: producers allocate and write items; consumers read and free them.
 *
 * Each producer has a queue to each consumer. Items travel in parcels, as they do between the
 * stages of a packet pipeline, so that the queue costs little beside the allocator.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include SOURCE

#define PARCEL_ITEMS 64
#define QUEUE_PARCELS 16
#define SPINS_BEFORE_YIELD 64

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

static void
send_parcel(struct queue *queue, const struct load *load)
{
	size_t size = load->size;
	struct parcel *parcel = &queue->parcels[queue->sent++ % QUEUE_PARCELS];
	source_t source = the_source;
	unsigned int spins = 0;

	while (atomic_load_explicit(&parcel->full, memory_order_acquire))
		back_off(&spins);
	for (size_t i = 0; i < PARCEL_ITEMS; i++)
		parcel->items[i] = written(source_get(source, size), size);
	for (size_t i = 0; load->touch == TOUCH_ALL && i < PARCEL_ITEMS; i++)
		memset(parcel->items[i], STAMP, size);
	atomic_store_explicit(&parcel->full, true, memory_order_release);
}

static bool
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
