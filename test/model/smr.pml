/*
 * Safe memory reclamation: smr_enter() and smr_exit() of <uma/smr.h>, which have no fence, against
 * a writer that advances and another thread that polls. No reader may hold a reclaimed object.
 *
 * Each of these must fail:
 *   NO_BARRIER    membarrier fences only its caller
 *   NO_EARLY_LOAD a poll loads write_seq after its barrier
 *   NO_SCAN       a poll ignores the readers
 */
#define THREADS 3
#define READER 0

#define SECTIONS 2
#define UPDATES 2
#define POLLS 2

#define SEQ_INVALID 0
#define SEQ_INIT 1
#define SEQ_INCR 2

#define WRITE_SEQ 0
#define READER_SEQ 1
#define POINTER 2
#define WORDS 3

#include "memory.pml"

/* For each object: the goal that its writer took, or SEQ_INVALID while it is linked. */
byte goal[UPDATES + 1];
bool reclaimed[UPDATES + 1];

proctype reader()
{
	byte section, seq, object;

	for (section : 1 .. SECTIONS) {
		seq = LOAD(WRITE_SEQ);
		store(READER_SEQ, seq);
		object = LOAD(POINTER);
		assert(!reclaimed[object]);
		store(READER_SEQ, SEQ_INVALID)
	}
}

proctype writer()
{
	byte object;

	for (object : 0 .. UPDATES - 1) {
		store(POINTER, object + 1);
		d_step { /* smr_advance(), a read-modify-write. */
			FENCE;
			memory[WRITE_SEQ] = memory[WRITE_SEQ] + SEQ_INCR;
			goal[object] = memory[WRITE_SEQ]
		}
	}
}

proctype poller()
{
	byte poll, read_seq, seq, object;

	for (poll : 1 .. POLLS) {
#ifdef NO_EARLY_LOAD
		membarrier(READER);
		read_seq = LOAD(WRITE_SEQ);
#else
		read_seq = LOAD(WRITE_SEQ);
		membarrier(READER);
#endif
#ifndef NO_SCAN
		seq = LOAD(READER_SEQ);
#endif
		d_step {
			read_seq = (seq != SEQ_INVALID && seq < read_seq -> seq : read_seq);
			for (object : 0 .. UPDATES) {
				reclaimed[object] = reclaimed[object] ||
				    goal[object] != SEQ_INVALID && goal[object] <= read_seq
			}
		}
	}
}

init
{
	byte i;

	atomic {
		memory[WRITE_SEQ] = SEQ_INIT;
		run reader();
		run writer();
		run poller();
		start_draining(i)
	}
}
