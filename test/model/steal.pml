/*
 * Taking items from a running thread's cache: uma_cache_pop() and uma_cache_push() of
 * <uma/cache.h> against a thief. No item may be lost, or handed out twice.
 *
 * Each of these must fail:
 *   NO_BARRIER       membarrier fences only its caller
 *   NO_SWEEP_BARRIER a sweep steals from a cache that it closed, with no barrier between
 *   NO_CLOSED_CHECK  a sweep steals although the owner has reopened
 *   NO_RESTORE       a failed pop leaves top lowered
 *   NO_MAX           a thief believes the top of a failing pop, and lowers `taken`
 */
#define THREADS 2
#define OWNER 0

#define OWNER_CALLS 4
#define THEFTS 2
#define BATCH_MAX 2
#define CAPACITY 3

/* Words of memory. A slot's address is its word, and leaves room for top to dip below BASE. */
#define TOP 0
#define FLOOR 1
#define CEIL 2
#define BASE 3
#define WORDS (BASE + CAPACITY)
#define HIGHEST 255

#include "memory.pml"

byte taken = BASE; /* Under the lock: the slots below it are stolen. */

/* The checker's record. Items are numbers, from 1, and a number is never used again. */
short cached;
byte items;
byte finished;

inline put_new_item()
{
	items++;
	cached = cached | 1 << items
}

#define ITEM_BIT(slot) (1 << LOAD(slot))
inline take(slot)
{
	assert(cached & ITEM_BIT(slot));
	cached = cached & ~ITEM_BIT(slot)
}

/* One step: the lock has drained the owner's buffer, and keeps thieves from looking. */
inline compact_and_reopen()
{
	lock();
	d_step {
		assert(taken <= memory[TOP]);
		for (i : taken .. memory[TOP] - 1) {
			memory[BASE + i - taken] = memory[i]
		}
		memory[TOP] = BASE + memory[TOP] - taken;
		taken = BASE;
		memory[FLOOR] = BASE;
		memory[CEIL] = BASE + CAPACITY;
		i = 0
	}
	unlock()
}

inline pop()
{
	top = LOAD(TOP) - count;
	store(TOP, top);
	if
	:: top < LOAD(FLOOR) ->
#ifndef NO_RESTORE
		store(TOP, top + count);
#endif
		compact_and_reopen()
	:: else ->
		for (i : top .. top + count - 1) {
			d_step { take(i) }
		}
	fi
}

inline push()
{
	top = LOAD(TOP);
	if
	:: top + count > LOAD(CEIL) -> compact_and_reopen()
	:: else ->
		for (i : top .. top + count - 1) {
			d_step { put_new_item() }
			store(i, items)
		}
		skip; /* Spin allows no jump from a loop straight into a d_step. */
		store(TOP, top + count)
	fi
}

proctype owner()
{
	byte call, count, top, i;

	for (call : 1 .. OWNER_CALLS) {
		select (count : 1 .. BATCH_MAX);
		if
		:: pop()
		:: push()
		fi;
		atomic { count = 0; top = 0; i = 0 } /* Dead values would only multiply states. */
	}
	FENCE;
	finished++
}

inline close()
{
	store(FLOOR, HIGHEST);
	store(CEIL, 0)
}

inline steal()
{
	top = LOAD(TOP);
	for (i : taken .. top - 1) {
		d_step { take(i) }
	}
	atomic {
#ifdef NO_MAX
		taken = top;
#else
		taken = (top > taken -> top : taken);
#endif
		top = 0;
		i = 0
	}
}

/* Thieves take turns: between a sweep's close and its steal, only the owner touches the cache. */
proctype thief()
{
	byte theft, top, i;

	for (theft : 1 .. THEFTS) {
		lock();
		close();
		if
		:: membarrier(OWNER);
			steal()
		:: unlock(); /* A sweep, which steals later. */
#ifndef NO_SWEEP_BARRIER
			membarrier(OWNER);
#endif
			lock();
			if
#ifdef NO_CLOSED_CHECK
			:: steal()
#else
			:: LOAD(FLOOR) == HIGHEST -> steal()
			:: else
#endif
			fi
		fi;
		unlock()
	}
	finished++
}

init
{
	byte i;

	atomic {
		for (i : BASE .. BASE + 1) {
			put_new_item();
			memory[i] = items
		}
		memory[TOP] = BASE + 2;
		memory[FLOOR] = BASE;
		memory[CEIL] = BASE + CAPACITY;
		run owner();
		run thief();
		start_draining(i)
	}
	finished == THREADS;
	d_step {
		for (i : taken .. memory[TOP] - 1) {
			assert(cached & 1 << memory[i]);
			cached = cached & ~(1 << memory[i])
		}
		assert(cached == 0)
	}
}
