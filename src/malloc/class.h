/*
 * class.h: malloc's size classes: steps of 16 bytes up to 256, then eight steps to each doubling.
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
#define CLASS_STEPS_LOG2 3
#define CLASS_LINEAR_LOG2 7 /* Up to here a step would be less than MALLOC_ALIGN. */
#define CLASS_COUNT 96u
#define CLASS_TABLE_BYTES (4 * KIB)

/*
 * What the fast paths need, in each virtual CPU's table from SLOT_LOCAL on. All zeroes sends every
 * call to the slow path.
 */
struct malloc_view {
	struct tag_map map;
	size_t zone_max;
	alignas(SLOT_BYTES) uint16_t offsets[CLASS_TABLE_BYTES / MALLOC_ALIGN + 1];
	uint32_t sizes[CLASS_COUNT];
};

#define CLASS_FIRST_SLOT (SLOT_LOCAL + (unsigned)(sizeof(struct malloc_view) / SLOT_BYTES))

static_assert(CLASS_FIRST_SLOT + CLASS_COUNT <= SLOT_FIRST_FREE, "the classes fit their slots");

/* For a size above 2^CLASS_LINEAR_LOG2. */
static inline unsigned
class_of_medium(size_t size)
{
	unsigned log2 = floor_log2(size - 1);

	return ((log2 - CLASS_LINEAR_LOG2) << CLASS_STEPS_LOG2) +
	    (unsigned)((size - 1) >> (log2 - CLASS_STEPS_LOG2));
}

static inline unsigned
class_of(size_t size)
{
	if (size > (size_t)1 << CLASS_LINEAR_LOG2)
		return class_of_medium(size);
	return size > 0 ? (unsigned)(size - 1) / MALLOC_ALIGN : 0;
}

static inline size_t
class_size(unsigned index)
{
	const size_t steps = (size_t)1 << CLASS_STEPS_LOG2;

	if (index < steps)
		return (index + (size_t)1) * MALLOC_ALIGN;
	return (steps + index % steps + 1) * MALLOC_ALIGN << (index / steps - 1);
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

#endif
