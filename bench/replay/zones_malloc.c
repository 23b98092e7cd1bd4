/*
 * zones_malloc.c: what a program without zones would do. Each item is a block.
 */
#include <malloc.h>
#include <string.h>
#include <uma/uma.h>

#include "zones.h"

static const struct plan_zone *planned;

void
zones_open(const struct plan_zone *zones, size_t count)
{
	(void)count;
	planned = zones;
}

void
zones_call(const struct step *step)
{
	(void)step;
}

void *
zones_alloc(uint32_t zone, int flags)
{
	const size_t size = planned[zone].size, align = (size_t)1 << planned[zone].align_log2;

	if (align <= alignof(max_align_t))
		return flags & M_ZERO ? calloc(1, size) : malloc(size);
	void *item = memalign(align, size);

	return item != NULL && flags & M_ZERO ? memset(item, 0, size) : item;
}

void
zones_free(uint32_t zone, void *item)
{
	(void)zone;
	free(item);
}
