/*
 * callout.c: a thread's part in the callouts that began on it.
 *
 * A callout that ends elsewhere cannot touch its first thread's storage, which may be gone. It
 * leaves word in a mailbox, and that thread reads it when it next asks about its own state.
 */
#include "pool/callout.h"

#include "os/closed.h"
#include "pool/hook.h"

/* A mailbox holds its thread's number above two counts: all callouts, and the paused ones. */
#define MAILBOXES 512u
#define COUNT_BITS 20
#define COUNT_MASK ((1u << COUNT_BITS) - 1)

static _Atomic uint64_t mailboxes[MAILBOXES];
static _Atomic uint32_t last_thread;

static THREAD_LOCAL struct {
	uint32_t thread; /* 0 before its first callout. */
	unsigned pauses; /* Of the allocator's code that runs now. */
	unsigned paused_callouts, family, count;
} self;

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
post_departure(const struct callout *callout)
{
	_Atomic uint64_t *box = &mailboxes[callout->thread % MAILBOXES];
	uint64_t mail = peek(box), counts = 1 + ((uint64_t)(callout->pauses != 0) << COUNT_BITS);

	while (!atomic_compare_exchange_weak(box, &mail,
	    (is_for(mail, callout->thread) ? mail : addressee(callout->thread)) + counts))
		continue;
}

bool
callout_is_running(void)
{
	if (likely(hook_callback_depth == 0))
		return false;
	_Atomic uint64_t *box = &mailboxes[self.thread % MAILBOXES];
	uint64_t mail = peek(box);

	if (is_for(mail, self.thread) && atomic_compare_exchange_strong(box, &mail, 0)) {
		hook_callback_depth -= (unsigned)mail & COUNT_MASK;
		self.paused_callouts -= (unsigned)(mail >> COUNT_BITS) & COUNT_MASK;
	}
	return hook_callback_depth != 0;
}

struct callout
callout_begin(unsigned family)
{
	while (self.thread == 0)
		self.thread = tally(&last_thread, 1) + 1;
	const struct callout callout = { UMA_CACHES, self.thread, self.pauses, self.family };

	hook_callback_depth++;
	self.paused_callouts += self.pauses != 0;
	self.pauses = 0;
	self.family = family;
	UMA_CACHES = closed_table;
	return callout;
}

void
callout_end(const struct callout *callout, size_t given_back)
{
	self.pauses = callout->pauses;
	self.count++;
	if (unlikely(callout->thread != self.thread)) {
		post_departure(callout);
		return;
	}
	family_note_given_back(self.family, given_back);
	hook_callback_depth--;
	self.paused_callouts -= callout->pauses != 0;
	self.family = callout->outer_family;
	if (callout->caches != closed_table)
		UMA_CACHES = callout->caches;
}

unsigned
callout_family(void)
{
	return callout_is_running() ? self.family : NO_FAMILY;
}

unsigned
callout_count(void)
{
	return self.count;
}

void
callout_add_pauses(int change)
{
	self.pauses += (unsigned)change;
}

bool
callout_is_paused(void)
{
	return self.pauses != 0 || (callout_is_running() && self.paused_callouts != 0);
}
