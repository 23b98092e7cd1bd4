/*
 * view.c: another process's memory may hold anything, and change between any two reads.
 *
 * Each read gives zeroes but for a few bytes. The input has their count, and then for each a 16-bit
 * offset and a value.
 */
#include <string.h>

#include "fuzz.h"
#include "stats/collect.h"

#define MOST_BYTES_SET 16
#define BYTES_PER_SETTING 3

static const uint8_t *next, *end;

static void
read_input(const struct view *view, void *to, const void *from, size_t bytes)
{
	(void)view, (void)from;
	memset(to, 0, bytes);
	for (size_t count = next < end ? *next++ % MOST_BYTES_SET : 0;
	     count > 0 && end - next >= BYTES_PER_SETTING; count--, next += BYTES_PER_SETTING)
		((uint8_t *)to)[(next[0] + next[1] * 256u) % bytes] = next[2];
}

static bool
is_terminated(const char name[UMA_NAME_SIZE])
{
	return memchr(name, '\0', UMA_NAME_SIZE) != NULL;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap_root root;

	/* Addresses that cannot be followed here. */
	memset(&root, 0x40, sizeof(root));
	next = data;
	end = data + size;
	struct uma_snapshot *snapshot =
	    snapshot_take(&(struct view){ .read = read_input, .root = &root });

	EXPECT(snapshot != NULL && snapshot->heap.page_size != 0);
	for (size_t i = 0; i < snapshot->zone_count; i++) {
		const struct uma_zone_stats *zone = &snapshot->zones[i];

		EXPECT(is_terminated(zone->name) && is_terminated(zone->keg_name));
		EXPECT(zone->domain_count <= UMA_MAX_DOMAINS);
		EXPECT(zone->first_cache + zone->cache_count <= snapshot->cache_count);
	}
	for (size_t i = 0; i < snapshot->type_count; i++)
		EXPECT(is_terminated(snapshot->types[i].name));
	snapshot_free(snapshot);
	return 0;
}
