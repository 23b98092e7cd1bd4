/*
 * patterns.c: bursts, batches and random replacement, on any source of items.
 *
 * An operation is one item allocated, written and freed.
 */
#include "burst.h"

static source_t the_source;

ALWAYS_INLINE size_t
plain_bursts(struct member *member, enum order order, enum touch touch)
{
	return burst_loop(member, the_source, source_get, put_unsized, order, touch);
}

static size_t
burst_round(struct member *member)
{
	const struct load *load = member->load;

	if (load->touch == TOUCH_BYTE_LOOP)
		return plain_bursts(member, load->order, TOUCH_BYTE_LOOP);
	if (load->size > PAGE_BYTES)
		return plain_bursts(member, load->order, TOUCH_PAGES);
	if (load->order == ORDER_FIFO)
		return plain_bursts(member, ORDER_FIFO, TOUCH_FIRST_BYTE);
	if (load->order == ORDER_LIFO)
		return plain_bursts(member, ORDER_LIFO, TOUCH_FIRST_BYTE);
	if (load->order == ORDER_HALVES)
		return plain_bursts(member, ORDER_HALVES, TOUCH_FIRST_BYTE);
	return plain_bursts(member, ORDER_RANDOM, TOUCH_FIRST_BYTE);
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
