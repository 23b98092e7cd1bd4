/*
 * view.c: what uma stat reads may be anything, and a process's memory may change between two reads.
 *
 * The input is tried as an ELF object, as a heap and as a stats_file. For the last two it sets
 * a few bytes in each structure, or in a file of empty records: it has their count, and then for
 * each a 16-bit offset and a value.
 */
#include <string.h>

#include "../observe/stats/image.h"
#include "cli/saved.h"
#include "fuzz.h"
#include "observe/stats/print.h"

#define MOST_BYTES_SET 16
#define BYTES_PER_SETTING 3
#define MOST_READS 2000
#define MOST_RECORDS 4

static const uint8_t *start, *next, *end;

static bool
read_as_it_is(const struct remote *remote, void *to, uint64_t address, size_t bytes)
{
	size_t size = (size_t)(end - start);

	(void)remote;
	if (address > size || bytes > size - address)
		return false;
	memcpy(to, start + address, bytes);
	return true;
}

static size_t
next_below(size_t bound)
{
	return next < end ? *next++ % bound : 0;
}

static void
sprinkle(void *to, size_t bytes)
{
	for (size_t count = next_below(MOST_BYTES_SET);
	    count > 0 && end - next >= BYTES_PER_SETTING; count--, next += BYTES_PER_SETTING)
		((uint8_t *)to)[(next[0] + next[1] * 256u) % bytes] = next[2];
}

static bool
read_sprinkled(const struct remote *remote, void *to, uint64_t address, size_t bytes)
{
	(void)remote, (void)address;
	sprinkle(memset(to, 0, bytes), bytes);
	return true;
}

/* No name may steer the terminal. */
static void
check_printing(const struct uma_snapshot *snapshot, const uint64_t *class_sizes)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	EXPECT(stream != NULL && print_snapshot(snapshot, class_sizes, stream, ~0u));
	fclose(stream);
	for (size_t i = 0; i < length; i++)
		EXPECT((unsigned char)text[i] >= ' ' || text[i] == '\n');
	free(text);
}

static void
try_as_object(void)
{
	const struct remote remote = { read_as_it_is, MOST_READS };
	struct heap_root root;

	remote_read_root(&remote, remote_find_root(&remote, 0), &root);
}

static void
try_as_heap(void)
{
	struct uma_snapshot *snapshot;
	struct heap_root root;

	/* Addresses that cannot be followed here. */
	memset(&root, 0x40, sizeof(root));
	next = start;
	if (remote_snapshot(&(struct remote){ read_sprinkled, MOST_READS }, &root, &snapshot) !=
	    VERDICT_GOOD)
		return;
	check_printing(snapshot, NULL);
	uma_snapshot_free(snapshot);
}

static void
try_as_file(void)
{
	static struct uma_zone_stats zones[MOST_RECORDS];
	static struct uma_cache_stats caches[MOST_RECORDS];
	static struct uma_type_stats types[MOST_RECORDS];
	struct uma_snapshot snapshot = { .zones = zones, .caches = caches, .types = types };
	struct saved *saved;
	size_t bytes;

	next = start;
	snapshot.zone_count = next_below(MOST_RECORDS);
	snapshot.cache_count = next_below(MOST_RECORDS);
	snapshot.type_count = next_below(MOST_RECORDS);
	char *file = image_of(&snapshot, &bytes);

	while (next < end)
		sprinkle(file, bytes);
	image_seal(file, bytes);
	if (saved_decode(file, bytes, &saved) == VERDICT_GOOD) {
		check_printing(&saved->snapshot, saved->class_sizes);
		free(saved);
	}
	free(file);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	start = data;
	end = data + size;
	try_as_object();
	try_as_heap();
	try_as_file();
	return 0;
}
