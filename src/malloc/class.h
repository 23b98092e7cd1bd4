/*
 * class.h: malloc's size classes: steps of 16 bytes up to 256, and then eight to each doubling, so
 * that rounding wastes at most an eighth.
 *
 * Each is an ordinary zone in a slot of its own, made at first use, whose slabs carry the slot's
 * offset as their tag.
 */
#pragma once

#include "conf/conf.h"
#include "pool/space.h"
#include "vcpu/slot.h"

#define MALLOC_ALIGN 16u
#define CLASS_STEPS_LOG2 3
#define CLASS_STEPS (1u << CLASS_STEPS_LOG2)
#define CLASS_LINEAR_BYTES ((size_t)MALLOC_ALIGN * CLASS_STEPS)
#define CLASS_TABLE_BYTES (16 * KIB)
#define CLASS_COUNT 96u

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

/* For a size above CLASS_LINEAR_BYTES. */
static inline unsigned
class_of_medium(size_t size)
{
	unsigned log2 = floor_log2(size - 1);

	return ((log2 - floor_log2(CLASS_LINEAR_BYTES)) << CLASS_STEPS_LOG2) +
	    (unsigned)((size - 1) >> (log2 - CLASS_STEPS_LOG2));
}

static inline unsigned
class_of(size_t size)
{
	return size > CLASS_LINEAR_BYTES ? class_of_medium(size)
					 : (unsigned)excess(size, 1) / MALLOC_ALIGN;
}

static inline size_t
class_size(unsigned index)
{
	if (index < CLASS_STEPS)
		return (index + (size_t)1) * MALLOC_ALIGN;
	return (CLASS_LINEAR_BYTES + (index % CLASS_STEPS + 1) * MALLOC_ALIGN)
	    << (index / CLASS_STEPS - 1);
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
