/*
 * cache.h: the part of a virtual CPU that callers inline.
 *
 * Programs include <uma/uma.h> or <uma/smr.h>, not this file. Its layout is ABI: a change renames
 * UMA_CACHES, so that a program built against another layout fails to load.
 */
#ifndef UMA_CACHE_H
#define UMA_CACHE_H

/* Set by the headers in uma-kernel, for code that has the kernel's types in place of libc's. */
#ifndef UMA_KERNEL
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
#define UMA_BEGIN_API \
	extern "C" {  \
	_Pragma("GCC visibility push(default)")
#define UMA_END_API                   \
	_Pragma("GCC visibility pop") \
	}
#else
#define UMA_BEGIN_API _Pragma("GCC visibility push(default)")
#define UMA_END_API _Pragma("GCC visibility pop")
#endif

/* Define UMA_NO_INLINE to call the library's exported copies, which tie a program to no layout. */
#if defined(UMA_NO_INLINE) || defined(UMA_EXPORT_INLINE)
#define UMA_INLINE
#else
#define UMA_INLINE UMA_ALWAYS_INLINE
#endif
#define UMA_ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define UMA_LIKELY(x) __builtin_expect(!!(x), 1)
#define UMA_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define UMA_CACHES uma_caches_v1
/* glibc's other models may allocate. musl's never do, and its dlopen() refuses this one. */
#ifdef __GLIBC__
#define UMA_TLS_MODEL __attribute__((tls_model("initial-exec")))
#else
#define UMA_TLS_MODEL
#endif

UMA_BEGIN_API

/*
 * A stack of free items. Its owner moves `top`; any thread may close it by raising `floor` and
 * zeroing the ceilings. `floor` compares signed and the ceilings unsigned, so all zeroes is closed.
 */
struct uma_cache {
	uintptr_t top;
	intptr_t floor;
	uintptr_t ceil;
	uintptr_t limited_ceil; /* Stands in for `ceil` in a zone with a limit. */
	uint64_t allocs;
};

/* The first bytes of a zone: where its caches lie in every virtual CPU's table. */
struct uma_zone_head {
	uint32_t alloc_offset; /* 0, a cache that never opens, when there is more to do than pop. */
	uint32_t free_offset;
};

/* The table of the calling thread's virtual CPU, or one in which all is closed. Never NULL. */
extern __thread char *UMA_CACHES UMA_TLS_MODEL;

UMA_END_API

/*
 * Defines `reader`, which adds its argument to the thread-local pointer `word`. Compilers take the
 * thread for a constant of each function, but a fiber can resume on another. Only the word's place,
 * which is the same in every thread, may be kept.
 */
#define UMA_THREAD_WORD(reader, word) UMA_THREAD_WORD_NAMED(reader, word)
#if defined(__GLIBC__) || !defined(__PIC__) || defined(__PIE__) || defined(UMA_STATIC_TLS)
#if defined(__x86_64__)
#define UMA_TLS_PLACE(word) \
	"{movq " #word "@gottpoff(%%rip), %0|mov %0, [rip + " #word "@gottpoff]}"
UMA_ALWAYS_INLINE char *
uma_cache_word(uintptr_t place, size_t offset)
{
	char *sum;

	if (__builtin_constant_p(offset)) {
		__asm__ __volatile__("{movq %%fs:(%1), %0|mov %0, fs:[%1]}"
		    : "=r"(sum)
		    : "r"(place)
		    : "memory");
		return sum + offset;
	}
	__asm__ __volatile__("{addq %%fs:(%1), %0|add %0, fs:[%1]}"
	    : "=r"(sum)
	    : "r"(place), "0"(offset)
	    : "cc", "memory");
	return sum;
}
#elif defined(__aarch64__)
#define UMA_TLS_PLACE(word) "adrp %0, :gottprel:" #word "\n\tldr %0, [%0, :gottprel_lo12:" #word "]"
UMA_ALWAYS_INLINE char *
uma_cache_word(uintptr_t place, size_t offset)
{
	char *word;

	__asm__ __volatile__("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]"
	    : "=&r"(word)
	    : "r"(place)
	    : "memory");
	return word + offset;
}
#endif
#endif
#ifdef UMA_TLS_PLACE
#define UMA_THREAD_WORD_NAMED(reader, word)                 \
	UMA_ALWAYS_INLINE char *reader(size_t offset)       \
	{                                                   \
		uintptr_t place;                            \
                                                            \
		__asm__(UMA_TLS_PLACE(word) : "=r"(place)); \
		return uma_cache_word(place, offset);       \
	}
#else
#define UMA_THREAD_WORD_NAMED(reader, word)                                  \
	static __attribute__((noinline, unused)) char *reader(size_t offset) \
	{                                                                    \
		__asm__ __volatile__("" : : : "memory");                     \
		return (char *)(word) + offset;                              \
	}
#endif

UMA_THREAD_WORD(uma_cache_slot, UMA_CACHES)

UMA_ALWAYS_INLINE struct uma_cache *
uma_cache_at(size_t offset)
{
	return (struct uma_cache *)(void *)uma_cache_slot(offset);
}

/*
 * Takes the newest `count` items, which then start at `*items`. Storing `top` before loading
 * `floor` means that a thief, after its membarrier, either sees the pop or has closed in time.
 */
UMA_ALWAYS_INLINE bool
uma_cache_pop(struct uma_cache *cache, size_t count, void ***items)
{
	uintptr_t top = __atomic_load_n(&cache->top, __ATOMIC_RELAXED) - count * sizeof(void *);

	__atomic_store_n(&cache->top, top, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (UMA_UNLIKELY((intptr_t)top < __atomic_load_n(&cache->floor, __ATOMIC_RELAXED))) {
		/* Release, as in a push: a thief may read this value instead of that one. */
		__atomic_store_n(&cache->top, top + count * sizeof(void *), __ATOMIC_RELEASE);
		return false;
	}
	cache->allocs += count;
	*items = (void **)top;
	return true;
}

/* No cache holds NULL. Saying so moves the caller's test for failure off the fast path. */
UMA_ALWAYS_INLINE void *
uma_cache_item(void *item)
{
	if (item == NULL)
		__builtin_unreachable();
	return item;
}

UMA_ALWAYS_INLINE void
uma_cache_put(struct uma_cache *cache, uintptr_t top, void *item)
{
	*(void **)top = item;
	/* Pairs with the thief's acquire. */
	__atomic_store_n(&cache->top, top + sizeof(void *), __ATOMIC_RELEASE);
}

/* Pushes an item onto the cache's `top`, if that is below `*ceil`. */
UMA_ALWAYS_INLINE bool
uma_cache_push_at(struct uma_cache *cache, uintptr_t top, const uintptr_t *ceil, void *item)
{
	if (UMA_UNLIKELY(top >= __atomic_load_n(ceil, __ATOMIC_RELAXED)))
		return false;
	uma_cache_put(cache, top, item);
	return true;
}

UMA_ALWAYS_INLINE bool
uma_cache_push(struct uma_cache *cache, const uintptr_t *ceil, void *item)
{
	return uma_cache_push_at(cache, __atomic_load_n(&cache->top, __ATOMIC_RELAXED), ceil, item);
}

/* After a push below `limited_ceil`: whether a thief may have missed it. */
UMA_ALWAYS_INLINE bool
uma_cache_closed_meanwhile(const struct uma_cache *cache)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return UMA_UNLIKELY(__atomic_load_n(&cache->limited_ceil, __ATOMIC_RELAXED) == 0);
}

#endif
