/*
 * heap.h: a heap profile, read from a process or a file. A failure says why, and exits.
 */
#pragma once

#include "cli/target.h"
#include "observe/profile/sites.h"

/* A function's part in a stack. One return address has several where calls were inlined. */
struct frame {
	const char *function; /* Or else its object and offset. */
	const char *file;     /* "" if unknown. */
	int line;
	uint64_t location; /* For pprof; 0 until it has been written. */
};

struct stack {
	int64_t figures[FIGURES];
	char *owner; /* "" for malloc. */
	size_t address_count, depth;
	uint64_t *addresses;
	struct frame **frames; /* Innermost first; see symbols.h. */
};

struct mapping {
	uint64_t start, end, offset;
	char *path;
	char *build_id; /* In hex, if the profile gives one that lies in here; or NULL. */
	bool is_deleted;
};

struct heap {
	struct stack *stacks;
	struct mapping *mappings; /* By address. */
	size_t stack_count, mapping_count;
	uint64_t started_unix_ms, read_unix_ms, dropped;
	bool is_sampling;
	/* Of a process only. */
	char *thread; /* The id of one that is still there. */
	uint64_t resident_bytes;
};

struct heap heap_read(const struct target *target);
/* Leaves in `heap` what has changed since `earlier`, whose stacks it takes. */
void heap_subtract(struct heap *heap, struct heap *earlier);
/* Adds together the stacks that compare equal, as by qsort_r(). */
void heap_merge(struct heap *heap, int (*compare)(const void *, const void *, void *), void *arg);
/* NULL if no file is mapped there. */
struct mapping *heap_mapping_at(const struct heap *heap, uint64_t address);

/* Gives `array`, which has `count` members, room for one more. */
void *with_room(void *array, size_t count, size_t member_bytes) __attribute__((returns_nonnull));
#define APPEND(array, count, ...)                                    \
	do {                                                         \
		(array) = with_room(array, count, sizeof(*(array))); \
		(array)[(count)++] = __VA_ARGS__;                    \
	} while (false)
