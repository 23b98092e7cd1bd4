/*
 * burst.h: allocating a set of items and then freeing it, with the calls left to the workload.
 */
#ifndef BENCH_BURST_H
#define BENCH_BURST_H

#include "replace.h"

typedef void put_fn(source_t source, void *item, size_t size);

ALWAYS_INLINE void
put_unsized(source_t source, void *item, size_t size)
{
	(void)size;
	source_put(source, item);
}

ALWAYS_INLINE size_t
bursts_per_round(const struct load *load)
{
	return 1 + ROUND_ITEMS / (load->live * (1 + load->size / PAGE_BYTES));
}

/* Inlined for each order and touch, so that the loops test for neither. */
ALWAYS_INLINE size_t
burst_loop(struct member *member, source_t source, get_fn *get, put_fn *put, enum order order,
    enum touch touch)
{
	size_t size = member->load->size, live = member->load->live;
	size_t bursts = bursts_per_round(member->load);
	size_t in_order = order == ORDER_FIFO ? live : order == ORDER_HALVES ? live / 2 : 0;
	const uint32_t *shuffle = (const uint32_t *)member->state;
	void **slots = member->slots, **end = slots + live;

	/* NOLINTBEGIN(*-unix.Malloc,*.NewDelete): each slot is freed once, after its refill. */
	for (size_t burst = 0; burst < bursts; burst++) {
		for (void **slot = slots; slot < end; slot++)
			*slot = touched(get(source, size), size, touch);
		for (void **slot = slots; slot < slots + in_order; slot++)
			put(source, *slot, size);
		for (size_t i = live; i-- > in_order;)
			put(source, slots[order == ORDER_RANDOM ? shuffle[i] : i], size);
	}
	/* NOLINTEND(*-unix.Malloc,*.NewDelete) */
	return bursts * live;
}

/* The "burst" workload for small items in FIFO order, through other calls. */
#define BURST_WORKLOAD(name, get, put)                                                   \
	static size_t name##_round(struct member *member)                                \
	{                                                                                \
		return burst_loop(member, NULL, get, put, ORDER_FIFO, TOUCH_FIRST_BYTE); \
	}                                                                                \
	WORKLOAD(name)                                                                   \
	{                                                                                \
		team_repeat(load, NULL, name##_round);                                   \
	}

#endif
