/*
 * page_queue.c: the buddy allocator. Its records lie apart from the pages, which it never touches.
 */
#include "page_queue.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "load.h"
#include "machine.h"

struct frame {
	LIST_ENTRY(frame) link;
	unsigned int order;
	bool starts_free_block;
};

static char *memory;
static struct frame *frames;
static size_t frame_count;

static struct {
	alignas(2 * CACHE_LINE) pthread_mutex_t lock;
	uint64_t acquisitions;
	LIST_HEAD(, frame) blocks[SUPERPAGE_ORDER + 1];
} queue = { .lock = MACHINE_LOCK_INITIALIZER };

static void
lock_for(size_t pages)
{
	machine_lock(&queue.lock, vtime_costs[COST_LOCK] + pages * vtime_costs[COST_CALL]);
	queue.acquisitions++;
}

static void
add_block(size_t index, unsigned int order)
{
	frames[index].order = order;
	frames[index].starts_free_block = true;
	LIST_INSERT_HEAD(&queue.blocks[order], &frames[index], link);
}

static void
remove_block(struct frame *first)
{
	first->starts_free_block = false;
	LIST_REMOVE(first, link);
}

size_t
page_queue_open(size_t pages)
{
	frame_count = roundup(pages, SUPERPAGE_PAGES);
	memory = scratch(frame_count, PAGE_BYTES);
	frames = scratch(frame_count, sizeof(*frames));
	for (size_t index = frame_count; index > 0; index -= SUPERPAGE_PAGES)
		add_block(index - SUPERPAGE_PAGES, SUPERPAGE_ORDER);
	return frame_count;
}

static size_t
take_from_block(struct frame *first, void **pages, size_t count)
{
	size_t index = (size_t)(first - frames), end = index + ((size_t)1 << first->order);

	count = MIN(count, end - index);
	remove_block(first);
	for (size_t i = 0; i < count; i++)
		pages[i] = memory + index++ * PAGE_BYTES;
	for (; index < end; index += index & -index)
		add_block(index, (unsigned int)__builtin_ctzl(index));
	return count;
}

size_t
page_queue_take(void **pages, size_t count)
{
	size_t taken = 0;

	lock_for(count);
	for (unsigned int order = 0; order <= SUPERPAGE_ORDER; order++)
		while (taken < count && !LIST_EMPTY(&queue.blocks[order]))
			taken += take_from_block(
			    LIST_FIRST(&queue.blocks[order]), pages + taken, count - taken);
	pthread_mutex_unlock(&queue.lock);
	return taken;
}

static void
merge(size_t index)
{
	unsigned int order = 0;

	for (; order < SUPERPAGE_ORDER; order++) {
		struct frame *buddy = &frames[index ^ (size_t)1 << order];

		if (!buddy->starts_free_block || buddy->order != order)
			break;
		remove_block(buddy);
		index &= ~((size_t)1 << order);
	}
	add_block(index, order);
}

void
page_queue_give(void *const *pages, size_t count)
{
	lock_for(count);
	for (size_t i = 0; i < count; i++)
		merge(page_queue_frame(pages[i]));
	pthread_mutex_unlock(&queue.lock);
}

size_t
page_queue_frame(const void *page)
{
	return (size_t)((const char *)page - memory) / PAGE_BYTES;
}

uint64_t
page_queue_acquisitions(void)
{
	return queue.acquisitions;
}

size_t
page_queue_broken_superpages(void)
{
	size_t broken = frame_count / SUPERPAGE_PAGES;
	const struct frame *first;

	LIST_FOREACH (first, &queue.blocks[SUPERPAGE_ORDER], link)
		broken--;
	return broken;
}
