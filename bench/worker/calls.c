/*
 * calls.c: the rest of the malloc family: calloc, posix_memalign, malloc_usable_size and realloc.
 */
#include <malloc.h>
#include <sys/param.h>

#include "burst.h"

static size_t alignment;

ALWAYS_INLINE void *
get_zeroed(source_t source, size_t size)
{
	char *item = calloc(1, size);

	(void)source;
	if (item != NULL && item[0] != 0)
		fail("calloc gave a dirty block");
	return item;
}

ALWAYS_INLINE void *
get_aligned(source_t source, size_t size)
{
	void *item;

	(void)source;
	return posix_memalign(&item, alignment, size) == 0 ? item : NULL;
}

/* As a program does that accounts for its memory. */
ALWAYS_INLINE void *
get_usable(source_t source, size_t size)
{
	void *item = source_get(source, size);

	keep(malloc_usable_size(item));
	return item;
}

/* The "replace" workload with another way to allocate, which is inlined into its loop. */
#define REPLACE_WORKLOAD(name)                                                              \
	static size_t name##_round(struct member *member)                                   \
	{                                                                                   \
		return replace_slots(member, NULL, get_##name, round_length(member->load)); \
	}                                                                                   \
	static void name##_prepare(struct member *member)                                   \
	{                                                                                   \
		fill_slots(member, NULL, get_##name);                                       \
	}                                                                                   \
	WORKLOAD(name)                                                                      \
	{                                                                                   \
		alignment = load->align;                                                    \
		team_repeat(load, name##_prepare, name##_round);                            \
	}

REPLACE_WORKLOAD(zeroed)
REPLACE_WORKLOAD(aligned)
REPLACE_WORKLOAD(usable)
BURST_WORKLOAD(zeroed_burst, get_zeroed, put_unsized)

/* Grows `live` buffers side by side to `max_size`, writing each new part, and frees them. */
static size_t
grow_buffers(struct member *member, bool by_half)
{
	const struct load *load = member->load;
	void **slots = member->slots;
	size_t calls = 0;

	for (size_t old = 0; old < load->max_size; calls += load->live) {
		size_t size = MIN(load->max_size, old + MAX(load->size, by_half ? old / 2 : 0));

		for (size_t i = 0; i < load->live; i++) {
			/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): size > 0. */
			char *buffer = realloc(slots[i], size);

			if (buffer == NULL)
				fail("realloc failed");
			written(buffer + old, size - old);
			slots[i] = buffer;
		}
		old = size;
	}
	for (size_t i = 0; i < load->live; i++) {
		read_back(slots[i], 1);
		free(slots[i]);
		slots[i] = NULL;
	}
	return calls;
}

static size_t
append_round(struct member *member)
{
	return grow_buffers(member, false);
}

/* Buffers grow by `size` at a time. An operation is one realloc. */
WORKLOAD(append)
{
	team_repeat(load, NULL, append_round);
}

static size_t
enlarge_round(struct member *member)
{
	return grow_buffers(member, true);
}

/* Buffers grow by half their size at a time. */
WORKLOAD(enlarge)
{
	team_repeat(load, NULL, enlarge_round);
}
