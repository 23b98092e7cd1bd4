/*
 * base.h: compiler attributes, arithmetic and lists that every layer uses.
 */
#pragma once

#include <stdatomic.h>
#include <stdckdint.h>
#include <uma/cache.h>

#define likely UMA_LIKELY
#define unlikely UMA_UNLIKELY
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define HIDDEN __attribute__((visibility("hidden")))
/*
 * A large table of zeroes, little of it ever touched. As a common symbol it lies after the small
 * variables, which then share a page; start-up refuses it huge pages.
 */
#define SPARSE __attribute__((common))
#define THREAD_LOCAL thread_local UMA_TLS_MODEL

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define CACHE_LINE 64
#define MAX_DOMAINS 16u

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) \
	((type *)(void *)((char *)(pointer) - offsetof(type, field)))

/* For counters and hints, where a stale value costs at most some work. */
#define peek(object) atomic_load_explicit(object, memory_order_relaxed)
#define poke(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
/* For a counter that only one thread at a time writes. */
#define bump(object, amount) poke(object, peek(object) + (amount))
#define tally(object, amount) atomic_fetch_add_explicit(object, amount, memory_order_relaxed)

/* For counts of work in progress. It stops at zero, since a callback may have forked meanwhile,
 * and a child starts with none. */
static inline void
count_down(_Atomic unsigned *count)
{
	if (peek(count) != 0)
		atomic_fetch_sub(count, 1);
}

static inline size_t
min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t
max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t
clamp_size(size_t value, size_t least, size_t most)
{
	return min_size(max_size(value, least), most);
}

/* a - b, stopping at zero. */
static inline size_t
excess(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

static inline bool
is_power_of_two(size_t value)
{
	return value != 0 && (value & (value - 1)) == 0;
}

/* Both round to a power of two. */
static inline size_t
round_down(size_t value, size_t unit)
{
	return value & ~(unit - 1);
}

static inline size_t
round_up(size_t value, size_t unit)
{
	return round_down(value + unit - 1, unit);
}

static inline unsigned
floor_log2(size_t value)
{
	return 63u ^ (unsigned)__builtin_clzl(value);
}

static inline size_t
next_power_of_two(size_t value)
{
	return value <= 1 ? 1 : (size_t)2 << floor_log2(value - 1);
}

static inline unsigned
lowest_bit(uint64_t word)
{
	return (unsigned)__builtin_ctzl(word);
}

/* The first bit from `bit` on that is set, or with `flip` all ones clear; or at least `end`. */
static inline size_t
next_bit(const uint64_t *words, size_t bit, size_t end, uint64_t flip)
{
	while (bit < end && (words[bit / 64] ^ flip) >> bit % 64 == 0)
		bit = (bit | 63) + 1;
	return bit < end ? bit + lowest_bit((words[bit / 64] ^ flip) >> bit % 64) : end;
}

/* SplitMix64's output: consecutive values give unrelated results. */
static inline uint64_t
scramble(uint64_t value)
{
	value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

struct range {
	uintptr_t start, end;
};

/* 0 if the end lies before the start. */
static inline size_t
range_bytes(struct range range)
{
	return excess(range.end, range.start);
}

static inline struct range
range_overlap(struct range a, struct range b)
{
	return (struct range){ max_size(a.start, b.start), min_size(a.end, b.end) };
}

/* A doubly linked list. All zeroes is empty, and the first link's `prev` is the last. */
struct link {
	struct link *next, *prev;
};

struct list {
	struct link *first;
};

static inline void
list_push(struct list *list, struct link *link)
{
	link->next = list->first;
	link->prev = link;
	if (list->first != NULL) {
		link->prev = list->first->prev;
		list->first->prev = link;
	}
	list->first = link;
}

static inline void
list_remove(struct list *list, struct link *link)
{
	(link->next != NULL ? link->next : list->first)->prev = link->prev;
	if (link == list->first)
		list->first = link->next;
	else
		link->prev->next = link->next;
}

/* The body may remove `each`. */
#define LIST_FOREACH(each, list)                          \
	for (struct link * (each) = (list)->first, *next; \
	    (each) != NULL && (next = (each)->next, true); (each) = next)

static inline struct link *
list_last(const struct list *list)
{
	return list->first != NULL ? list->first->prev : NULL;
}
