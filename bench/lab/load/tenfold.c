/*
 * tenfold.c: replaces random items in many zones from many virtual CPUs, to show what an operation
 * costs as each count grows. A walk that only touches the same lines shows what the misses cost.
 */
#include <uma/uma.h>

#include "common.h"
#include "load.h"

#define ITEM_BYTES 64
#define TURN_OPERATIONS 1024

struct world {
	size_t zone_count, cpus, live;
	uma_zone_t *zones;
	uma_vcpu_t *vcpus;
	uint64_t **items; /* Item i is of zone i % zone_count. */
	uint64_t random;
};

enum walk {
	WALK_FILL,
	WALK_REPLACE,
	WALK_ONLY
};

/* Dirties the lines that a free and an allocation would, and changes nothing. */
static void
touch_cache(uma_zone_t zone)
{
	volatile struct uma_cache *cache = UMA_HEAD_CACHE(zone, 0, free_offset);
	uintptr_t top = cache->top;

	cache->top = top;
	if (top < cache->ceil)
		*(void *volatile *)top = NULL;
}

/* Returns the ns per operation. */
static double
walk(struct world *world, size_t operations, enum walk kind)
{
	uint64_t start_ns = now_ns();

	for (size_t done = 0; done < operations; done++) {
		size_t i =
		    kind == WALK_FILL ? done : pick_below(random_next(&world->random), world->live);
		uma_zone_t zone = world->zones[(uint32_t)i % (uint32_t)world->zone_count];

		if (done % TURN_OPERATIONS == 0)
			uma_vcpu_bind(world->vcpus[done / TURN_OPERATIONS % world->cpus]);
		if (kind != WALK_ONLY) {
			uma_zfree(zone, world->items[i]);
			world->items[i] = uma_zalloc(zone, M_WAITOK);
		} else {
			touch_cache(zone);
		}
		*(volatile uint64_t *)world->items[i] = done;
	}
	return (double)(now_ns() - start_ns) / (double)operations;
}

LOAD("tenfold")
{
	struct world world = { .zone_count = parameter("zones"),
		.cpus = parameter("cpus"),
		.live = parameter("live") };
	size_t operations = parameter("operations");

	if ((uint32_t)world.zone_count == 0)
		fail("the load needs at least one zone");
	/* Or keep_free would treat all these CPUs as the one thread that plays them. */
	uma_clock_step(0);
	world.zones = scratch(world.zone_count, sizeof(*world.zones));
	world.vcpus = vcpus_create(world.cpus);
	world.items = scratch(world.live, sizeof(*world.items));
	for (size_t i = 0; i < world.zone_count; i++)
		world.zones[i] =
		    uma_zcreate("tenfold", ITEM_BYTES, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	walk(&world, world.live, WALK_FILL);
	walk(&world, operations, WALK_REPLACE);
	double ns = walk(&world, operations, WALK_REPLACE);

	report_real("ns", ns);
	report_real("operations/s", NS_PER_S / ns);
	report_real("ns_of_misses", walk(&world, operations, WALK_ONLY));
}
