/*
 * Memory with a store buffer for each thread (total store order), membarrier and a lock.
 *
 * A model defines THREADS and WORDS, and its init runs the threads first, so SELF numbers them from
 * 0. A store waits in its thread's buffer, where only that thread sees it, until drain() moves it.
 * Weaker processors reorder more; the code's acquires and releases are what rule that out.
 */
#define DEPTH 4
#define SELF (_pid - 1)

byte memory[WORDS];
chan buffer[THREADS] = [DEPTH] of { byte, byte };
byte pending[THREADS * WORDS]; /* How many stores to the word are in the buffer, */
byte newest[THREADS * WORDS];  /* and the value of the last. */

#define AT(thread, word) ((thread) * WORDS + (word))
#define LOAD(word) (pending[AT(SELF, word)] > 0 -> newest[AT(SELF, word)] : memory[word])
#define FENCE (len(buffer[SELF]) == 0)

inline store(word, value)
{
	d_step {
		len(buffer[SELF]) < DEPTH;
		buffer[SELF] ! word, value;
		newest[AT(SELF, word)] = value;
		pending[AT(SELF, word)]++
	}
}

proctype drain(byte thread)
{
	byte word, value;
end:	do
	:: d_step {
		buffer[thread] ? word, value;
		memory[word] = value;
		pending[AT(thread, word)]--;
		if
		:: pending[AT(thread, word)] == 0 -> newest[AT(thread, word)] = 0
		:: else
		fi;
		word = 0;
		value = 0
	}
	od
}

inline start_draining(thread)
{
	for (thread : 0 .. THREADS - 1) {
		run drain(thread)
	}
}

/* Fences the caller, then the other thread at some moment. It does not stop that thread. */
inline membarrier(other)
{
	FENCE;
#ifndef NO_BARRIER
	len(buffer[other]) == 0
#endif
}

/* Both are atomic read-modify-writes, as in a futex lock, and so drain the buffer. */
bool locked;
#define lock() d_step { FENCE && !locked; locked = true }
#define unlock() d_step { FENCE; locked = false }
