/*
 * patterns.c: bursts, batches and random replacement, on any source of items.
 *
 * An operation is one item allocated, written and freed.
 */
#include "replace.h"

static source_t the_source;

static size_t
bursts_per_round(const struct load *load)
{
	return 1 + ROUND_ITEMS / (load->live * (1 + load->size / PAGE_BYTES));
}

/* Inlined for each order, and for sizes up to a page, so that the loops test for neither. */
ALWAYS_INLINE size_t
burst_loop(struct member *member, enum order order, size_t written_size)
{
	size_t size = member->load->size, live = member->load->live;
	size_t bursts = bursts_per_round(member->load);
	const uint32_t *shuffle = member->state;
	void **slots = member->slots, **end = slots + live;
	source_t source = the_source;

	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each slot is freed once, after its refill. */
	for (size_t burst = 0; burst < bursts; burst++) {
		for (void **slot = slots; slot < end; slot++)
			*slot = written(source_get(source, size), written_size);
		if (order == ORDER_FIFO)
			for (void **slot = slots; slot < end; slot++)
				source_put(source, *slot);
		else
			for (size_t i = live; i-- > 0;)
				source_put(source, slots[order == ORDER_LIFO ? i : shuffle[i]]);
	}
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	return bursts * live;
}

static size_t
burst_round(struct member *member)
{
	const struct load *load = member->load;

	if (load->size > PAGE_BYTES)
		return burst_loop(member, load->order, load->size);
	if (load->order == ORDER_FIFO)
		return burst_loop(member, ORDER_FIFO, 1);
	if (load->order == ORDER_LIFO)
		return burst_loop(member, ORDER_LIFO, 1);
	return burst_loop(member, ORDER_RANDOM, 1);
}

static void
burst_prepare(struct member *member)
{
	if (member->load->order == ORDER_RANDOM)
		member->state = shuffled(&member->random, member->load->live);
	source_attach();
}

/* Allocates `live` items of `size`, then frees them in `order`. */
WORKLOAD(burst)
{
	the_source = source_open(load);
	team_repeat(load, burst_prepare, burst_round);
}

static size_t
batch_round(struct member *member)
{
	size_t size = member->load->size, live = member->load->live;
	size_t batches = bursts_per_round(member->load);
	void **slots = member->slots;
	source_t source = the_source;

	for (size_t batch = 0; batch < batches; batch++) {
		if (!source_get_batch(source, slots, live, size))
			fail("a batch fell short");
		for (size_t i = 0; i < live; i++)
			written(slots[i], 1);
		source_put_batch(source, slots, live);
	}
	return batches * live;
}

/* A burst in one call each way, of items no larger than a page. */
WORKLOAD(batch)
{
	the_source = source_open(load);
	team_repeat(load, burst_prepare, batch_round);
}

static size_t
replace_round(struct member *member)
{
	size_t count = round_length(member->load);

	if (member->load->touch == TOUCH_FIRST_BYTE)
		return replace_touching(member, the_source, source_get, count, TOUCH_FIRST_BYTE);
	if (member->load->touch == TOUCH_ALL)
		return replace_touching(member, the_source, source_get, count, TOUCH_ALL);
	return replace_slots(member, the_source, source_get, count);
}

static void
replace_prepare(struct member *member)
{
	source_attach();
	fill_slots(member, the_source, source_get);
}

/* Each thread holds `live` items, and replaces one at random with one of a random size. */
WORKLOAD(replace)
{
	the_source = source_open(load);
	team_repeat(load, replace_prepare, replace_round);
}
