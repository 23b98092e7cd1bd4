/*
 * Sleeping at a zone's limit. An owner frees as uma_zfree_arg() of <uma/uma.h> does, one item for
 * each sleeper, and then never calls again. A sleeper left asleep is an invalid end state.
 *
 * Each of these must fail:
 *   NO_BARRIER       membarrier fences only its caller
 *   NO_RECHECK       the owner does not look at limited_ceil again after its push
 *   NO_SEQUENCE      a sleeper does not compare the sequence word as it goes to sleep
 *   NO_SLEEPER_CHECK the owner reopens its cache while the zone has sleepers
 */
#define SLEEPERS 2
#define THREADS (1 + SLEEPERS)
#define OWNER 0

/* Items are only counted here; steal.pml follows the slots. */
#define TOP 0
#define LIMITED_CEIL 1
#define WORDS 2
#define CAPACITY SLEEPERS

#include "memory.pml"

byte taken; /* Under the lock. */

/* The zone's atomic words. Every change is a read-modify-write, which drains the buffer. */
byte room, sleepers, sequence;
byte asleep; /* The futex's queue, a bit for each thread. */

inline give_back()
{
	if
	:: count > 0 ->
		d_step { FENCE; room = room + count; count = 0 }
		if
		:: sleepers > 0 ->
			sequence++;
			asleep = 0
		:: else
		fi
	:: else
	fi
}

/* The slow path: flushes the cache, on top of the `count` items in hand. */
inline flush()
{
	lock();
	d_step { count = count + LOAD(TOP) - taken; taken = 0 }
	store(TOP, 0);
	if
#ifdef NO_SLEEPER_CHECK
	:: store(LIMITED_CEIL, CAPACITY)
#else
	:: sleepers == 0 -> store(LIMITED_CEIL, CAPACITY)
	:: else -> store(LIMITED_CEIL, 0)
#endif
	fi;
	unlock();
	give_back()
}

proctype owner()
{
	byte item, top, count;

	for (item : 1 .. SLEEPERS) {
		if
		:: flush() /* Any other call may take the slow path too. */
		:: skip
		fi;
		top = LOAD(TOP);
		if
		:: top >= LOAD(LIMITED_CEIL) ->
			count = 1;
			flush()
		:: else ->
			store(TOP, top + 1);
#ifndef NO_RECHECK
			if
			:: LOAD(LIMITED_CEIL) == 0 -> flush()
			:: else
			fi
#endif
		fi
	}
}

proctype sleeper()
{
	byte seen, count;

	sleepers++;
	do
	:: seen = sequence;
		lock();
		store(LIMITED_CEIL, 0);
		membarrier(OWNER);
		d_step { count = LOAD(TOP) - taken; taken = taken + count }
		unlock();
		give_back();
		if
		:: atomic { room > 0 -> room-- };
			break
		:: else
		fi;
		d_step { /* FUTEX_WAIT */
			if
#ifdef NO_SEQUENCE
			:: asleep = asleep | 1 << SELF
#else
			:: sequence == seen -> asleep = asleep | 1 << SELF
			:: else
#endif
			fi
		}
		(asleep & 1 << SELF) == 0
	od;
	sleepers--
}

init
{
	byte i;

	atomic {
		memory[LIMITED_CEIL] = CAPACITY;
		run owner();
		for (i : 1 .. SLEEPERS) {
			run sleeper()
		}
		start_draining(i)
	}
}
