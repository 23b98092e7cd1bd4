/*
 * callback.c: a thread's part in the callbacks that began on it.
 *
 * A callback that ends elsewhere cannot touch its first thread's storage, which may be gone. It
 * leaves word in a mailbox, and that thread reads it when it next asks about its own state.
 */
#include "keg/callback.h"

#include "base/lock.h"
#include "os/closed.h"

/* A mailbox holds its thread's number above two counts: all callbacks, and the paused ones. */
#define MAILBOXES 512u
#define COUNT_BITS 20
#define COUNT_MASK ((1u << COUNT_BITS) - 1)

static _Atomic uint64_t mailboxes[MAILBOXES];
static _Atomic uint32_t last_thread;

static uint64_t
addressee(uint32_t thread)
{
	return (uint64_t)(thread / MAILBOXES + 1) << 2 * COUNT_BITS;
}

static bool
is_for(uint64_t mail, uint32_t thread)
{
	return mail >> 2 * COUNT_BITS << 2 * COUNT_BITS == addressee(thread);
}

/* Mail for an earlier thread is dropped. Were that one alive, it would only go on without caches.
 */
static COLD void
post_departure(const struct callback_frame *frame)
{
	_Atomic uint64_t *box = &mailboxes[frame->thread % MAILBOXES];
	uint64_t mail = peek(box), counts = 1 + ((uint64_t)(frame->pauses != 0) << COUNT_BITS);

	while (!atomic_compare_exchange_weak(
	    box, &mail, (is_for(mail, frame->thread) ? mail : addressee(frame->thread)) + counts))
		continue;
}

bool
callback_is_running(void)
{
	if (likely(this_thread.callback_depth == 0))
		return false;
	_Atomic uint64_t *box = &mailboxes[this_thread.number % MAILBOXES];
	uint64_t mail = peek(box);

	if (is_for(mail, this_thread.number) && atomic_compare_exchange_strong(box, &mail, 0)) {
		this_thread.callback_depth -= (unsigned)mail & COUNT_MASK;
		this_thread.paused_callbacks -= (unsigned)(mail >> COUNT_BITS) & COUNT_MASK;
	}
	return this_thread.callback_depth != 0;
}

struct callback_frame
callback_begin(unsigned family)
{
	ASSERT(no_lock_is_held());
	while (this_thread.number == 0)
		this_thread.number = tally(&last_thread, 1) + 1;
	const struct callback_frame frame = { UMA_CACHES, this_thread.number, this_thread.pauses,
		this_thread.callback_family };

	this_thread.callback_depth++;
	this_thread.paused_callbacks += this_thread.pauses != 0;
	this_thread.pauses = 0;
	this_thread.callback_family = family;
	UMA_CACHES = closed_table;
	return frame;
}

void
callback_end(const struct callback_frame *frame, size_t given_back)
{
	this_thread.pauses = frame->pauses;
	this_thread.callbacks_ended++;
	if (unlikely(frame->thread != this_thread.number)) {
		post_departure(frame);
		return;
	}
	family_note_given_back(this_thread.callback_family, given_back);
	this_thread.callback_depth--;
	this_thread.paused_callbacks -= frame->pauses != 0;
	this_thread.callback_family = frame->outer_family;
	if (frame->caches != closed_table)
		UMA_CACHES = frame->caches;
}

unsigned
callback_family(void)
{
	return callback_is_running() ? this_thread.callback_family : NO_FAMILY;
}

unsigned
callback_count(void)
{
	return this_thread.callbacks_ended;
}

bool
thread_is_paused(void)
{
	return this_thread.pauses != 0 ||
	    (callback_is_running() && this_thread.paused_callbacks != 0);
}
