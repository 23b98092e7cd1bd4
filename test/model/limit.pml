/*
 * Sleeping at a zone's limit. An owner frees as uma_zfree_arg() of <uma/uma.h> does, one item for
 * each sleeper, and then never calls again. A sleeper left asleep is an invalid end state.
 *
 * Each of these must fail:
 *   NO_BARRIER       membarrier fences only its caller
 *   NO_RECHECK       the owner does not look at limited_ceil again after its push
 *   NO_SEQUENCE      a sleeper does not compare the sequence word as it goes to sleep
 *   NO_TIGHT_CHECK   the owner reopens its cache while the zone is tight
 *   NO_LOOSEN_WAKE   loosening the zone does not wake a sleeper that came meanwhile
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
byte state; /* As in src/zone/limit.h: a phase, plus STATES for each recall. */
#define LOOSE 0
#define RECALLING 1
#define RECALLED 2
#define STATES 4
byte asleep; /* The futex's queue, a bit for each thread. */

/* Wakes `count` sleepers, and the kernel chooses which. */
inline wake()
{
	if
	:: sleepers > 0 ->
		sequence++;
		atomic {
			if
			:: count == 1 && asleep == (1 << 1 | 1 << 2) ->
				if
				:: asleep = 1 << 1
				:: asleep = 1 << 2
				fi
			:: else -> asleep = 0
			fi
		}
	:: else
	fi;
	count = 0
}

inline give_back()
{
	if
	:: count > 0 ->
		d_step { FENCE; room = room + count }
		wake()
	:: else
	fi
}

/* limit_note_admission(), whatever the room. */
inline loosen()
{
	top = state;
	if
	:: top % STATES == RECALLED && sleepers == 0 ->
		d_step { FENCE; state = state - RECALLED + STATES }
#ifndef NO_LOOSEN_WAKE
		count = SLEEPERS;
		wake()
#endif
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
#ifdef NO_TIGHT_CHECK
	:: store(LIMITED_CEIL, CAPACITY)
#else
	:: state % STATES == LOOSE -> store(LIMITED_CEIL, CAPACITY)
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
		:: loosen(); /* Any other call may take the slow path too. */
			flush()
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
	byte seen, count, mine;

	sleepers++;
	do
	:: seen = sequence;
		d_step { state = (state % STATES == LOOSE -> state + RECALLING : state); mine = state }
		if
		:: mine % STATES == RECALLING ->
			lock();
			store(LIMITED_CEIL, 0);
			membarrier(OWNER);
			d_step { count = LOAD(TOP) - taken; taken = taken + count }
			unlock();
			give_back();
			d_step { state = (state == mine -> mine - RECALLING + RECALLED : state); mine = 0 }
		:: else -> mine = 0
		fi;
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
		if /* Either a recall is needed, or an earlier one left the cache closed. */
		:: memory[LIMITED_CEIL] = CAPACITY
		:: state = RECALLED
		fi;
		run owner();
		for (i : 1 .. SLEEPERS) {
			run sleeper()
		}
		start_draining(i)
	}
}
