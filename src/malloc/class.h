/*
 * class.h: malloc's size classes: steps of 16 bytes up to 256, eight steps to each doubling up to
 * 16 KiB, and four beyond, where a class's cached blocks cost more than a block's unused tail.
 *
 * Each is an ordinary zone in a slot of its own, made at first use, whose slabs carry the slot's
 * offset as their tag.
 */
#ifndef UMA_MALLOC_CLASS_H
#define UMA_MALLOC_CLASS_H

#include "os/conf.h"
#include "pool/space.h"
#include "vcpu/slot.h"

#define MALLOC_ALIGN 16u
#define FINE_LOG2 3
#define COARSE_LOG2 2
#define CLASS_TABLE_BYTES (16 * KIB)
#define CLASS_SMALL_COUNT 64u
#define CLASS_COUNT 80u

/*
 * What the fast paths need, in each virtual CPU's table from SLOT_LOCAL on. All zeroes sends every
 * call to the slow path.
 */
struct malloc_view {
	alignas(SLOT_BYTES) struct tag_map map;
	size_t zone_max;
	uint16_t offsets[CLASS_TABLE_BYTES / MALLOC_ALIGN + 1];
	uint32_t sizes[CLASS_COUNT];
};

#define CLASS_FIRST_SLOT (SLOT_LOCAL + (unsigned)(sizeof(struct malloc_view) / SLOT_BYTES))

static_assert(CLASS_FIRST_SLOT + CLASS_COUNT <= SLOT_FIRST_BUCKET, "the classes fit their slots");

/* The step that a size is on, counting 2^steps_log2 to each doubling from zero bytes. */
static inline unsigned
class_step(size_t size, unsigned steps_log2)
{
	unsigned log2 = floor_log2(size - 1);

	return (log2 << steps_log2) + (unsigned)((size - 1) >> (log2 - steps_log2));
}

/* For a size above CLASS_TABLE_BYTES. */
static inline unsigned
class_of_medium(size_t size)
{
	return CLASS_SMALL_COUNT + class_step(size, COARSE_LOG2) -
	    class_step(CLASS_TABLE_BYTES + 1, COARSE_LOG2);
}

static inline unsigned
class_of(size_t size)
{
	const size_t linear_bytes = MALLOC_ALIGN << FINE_LOG2;

	if (size > CLASS_TABLE_BYTES)
		return class_of_medium(size);
	if (size > linear_bytes)
		return class_step(size, FINE_LOG2) - class_step(linear_bytes + 1, FINE_LOG2) +
		    (1u << FINE_LOG2);
	return size > 0 ? (unsigned)(size - 1) / MALLOC_ALIGN : 0;
}

/* The size of step number `index` above `base`. */
static inline size_t
class_step_size(size_t base, unsigned index, unsigned steps_log2)
{
	size_t steps = (size_t)1 << steps_log2;

	return (base + (index % steps + 1) * (base / steps)) << index / steps;
}

static inline size_t
class_size(unsigned index)
{
	if (index >= CLASS_SMALL_COUNT)
		return class_step_size(CLASS_TABLE_BYTES, index - CLASS_SMALL_COUNT, COARSE_LOG2);
	if (index >= 1u << FINE_LOG2)
		return class_step_size(
		    MALLOC_ALIGN << FINE_LOG2, index - (1u << FINE_LOG2), FINE_LOG2);
	return (index + (size_t)1) * MALLOC_ALIGN;
}

static inline size_t
class_offset(unsigned index)
{
	return (size_t)(CLASS_FIRST_SLOT + index) * SLOT_BYTES;
}

static inline unsigned
class_at_offset(size_t offset)
{
	return (unsigned)(offset / SLOT_BYTES) - CLASS_FIRST_SLOT;
}

extern HIDDEN struct uma_zone *_Atomic class_zones[CLASS_COUNT];

struct uma_zone *class_create_zone(unsigned index);

/* NULL if it cannot be made. */
static inline struct uma_zone *
class_zone(unsigned index)
{
	struct uma_zone *zone = atomic_load_explicit(&class_zones[index], memory_order_acquire);

	return likely(zone != NULL) ? zone : class_create_zone(index);
}

/* Opens the calling thread's fast paths, if it has a virtual CPU. */
void class_open_view(void);
/* Closes the calling thread's, and keeps all from opening: for use at start-up. */
void class_close_views(void);

#endif
