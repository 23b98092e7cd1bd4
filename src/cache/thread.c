/*
 * thread.c: a thread takes a virtual CPU at first use and hands it back at exit.
 */
#include "cache/thread.h"

#include <pthread.h>

#include "cache/cache.h"
#include "keg/callback.h"
#include "os/topology.h"

static pthread_key_t exit_key;
static bool has_exit_key;

static void
hand_back(struct uma_vcpu *own)
{
	/* Its buckets go where the next thread will look first. */
	this_thread.affinity = own->affinity;
	cache_flush_all(own, NULL);
	vcpu_give_back(own);
	/* Two, to catch up with those that had to stay because a sweep was under way. */
	for (unsigned i = 0; i < 2 && peek(&vcpus.spare_count) > MOST_WARM_SPARES; i++)
		spares_release(SPARE_NEWEST);
}

static void
open_inline_calls(void)
{
	UMA_CACHES = vcpu_table(vcpu_current());
}

/* Back from the placeholder, where a pause has put the thread. It closes no SMR section's table. */
static void
end_detour(void)
{
	if (this_thread.paused_on == NULL)
		return;
	bool open = this_thread.paused_open || UMA_CACHES != closed_table;

	vcpu_run_on(this_thread.paused_on);
	this_thread.paused_on = NULL;
	if (open)
		open_inline_calls();
}

static void
thread_exit(void *unused)
{
	struct uma_vcpu *own = this_thread.own_vcpu;

	(void)unused;
	/* Later destructors, and libc itself, still allocate. They go without a cache. */
	this_thread.is_exiting = true;
	end_detour();
	this_thread.own_vcpu = NULL;
	vcpu_bind(&vcpu_placeholder);
	if (own != NULL)
		hand_back(own);
	upcalls.thread_exiting();
}

void
thread_init(void)
{
	has_exit_key = pthread_key_create(&exit_key, thread_exit) == 0;
}

/* libc may allocate for the key, and must not be asked to set it again from there. */
bool
thread_notice_exit(void)
{
	thread_pause();
	bool noticed = has_exit_key && pthread_setspecific(exit_key, &this_thread) == 0;

	thread_resume();
	return noticed;
}

/* This happens inside malloc, where no callback may run. Other zones use their far items up. */
static bool
can_follow(const struct uma_zone *zone)
{
	return zone_has(zone, UMA_ZONE_FIRSTTOUCH) && !zone_has_callbacks(zone);
}

static void
move_to_domain(struct uma_vcpu *vcpu, unsigned domain)
{
	if (domain == peek(&vcpu->domain))
		return;
	thread_pause();
	cache_flush_all(vcpu, can_follow);
	thread_resume();
	vcpu_set_domain(vcpu, domain);
}

void
thread_prepare_vcpu(struct uma_vcpu *vcpu, unsigned domain)
{
	vcpu->refills = 0;
	vcpu->oneway_calls = 0;
	vcpu->allowance_bytes = vcpu->full_allowance_bytes = FIRST_ALLOWANCE_BYTES;
	move_to_domain(vcpu, domain);
}

static struct uma_vcpu *
attach(enum vcpu_use use)
{
	struct uma_vcpu *vcpu = vcpu_take(use);

	if (vcpu == NULL)
		return NULL;
	this_thread.own_vcpu = vcpu;
	/* A thread that only frees never takes its pace. */
	this_thread.refills_rarely = true;
	vcpu_bind(vcpu);
	thread_prepare_vcpu(vcpu, topology_current_domain(vcpu->id));
	thread_notice_exit();
	upcalls.thread_attached();
	return vcpu;
}

struct uma_vcpu *
thread_attach(void)
{
	if (thread_is_paused())
		return NULL;
	/* The fiber that paused this thread has moved to another. */
	end_detour();
	if (vcpu_current() != &vcpu_placeholder)
		return vcpu_current();
	return this_thread.is_exiting ? NULL : attach(VCPU_OF_THREAD);
}

struct uma_vcpu *
thread_vcpu_with_table(void)
{
	struct uma_vcpu *vcpu = thread_vcpu();

	if (vcpu == NULL || (!vcpu_has_table(vcpu) && !vcpu_add_table(vcpu)))
		return NULL;
	if (!callback_is_running())
		open_inline_calls();
	return vcpu;
}

bool
thread_insist_on_table(void)
{
	/* The rest of a pause then goes through the caches, which is only less thorough. */
	end_detour();
	/* The helper thread's must not count as one of the program's. */
	if ((vcpu_current() == &vcpu_placeholder &&
		attach(thread_is_paused() && !this_thread.is_exiting ? VCPU_OF_READER
								     : VCPU_OF_THREAD) == NULL) ||
	    thread_vcpu_with_table() == NULL)
		return false;
	open_inline_calls();
	return true;
}

bool
thread_bind(struct uma_vcpu *vcpu)
{
	end_detour();
	if (!vcpu_bind(vcpu != NULL                ? vcpu
		    : this_thread.own_vcpu != NULL ? this_thread.own_vcpu
						   : &vcpu_placeholder))
		return false;
	open_inline_calls();
	if (vcpu != NULL)
		thread_notice_exit();
	return true;
}

struct uma_vcpu *
thread_bound(void)
{
	return this_thread.paused_on != NULL ? this_thread.paused_on : vcpu_current();
}

void
thread_note_refill(struct uma_vcpu *vcpu)
{
	if (vcpu->refills % REFILLS_PER_PACE == 0) {
		uint64_t now_us = clock_us();

		this_thread.refills_rarely =
		    policy_refills_are_rare(vcpu->refills, now_us - vcpu->paced_us);
		vcpu->paced_us = now_us;
	}
	if (vcpu->refills++ % REFILLS_PER_DOMAIN_CHECK == 0 && topology_domains() > 1 &&
	    vcpu == this_thread.own_vcpu)
		move_to_domain(vcpu, topology_current_domain(vcpu->id));
}

/* Both are out of line, since their caller may be on another thread for the second. */
NOINLINE void
thread_pause(void)
{
	if (!thread_is_paused()) {
		end_detour();
		this_thread.paused_on = vcpu_current();
		this_thread.paused_open = UMA_CACHES != closed_table;
		vcpu_run_on(&vcpu_placeholder);
	}
	this_thread.pauses++;
}

NOINLINE void
thread_resume(void)
{
	ASSERT(this_thread.pauses != 0);
	this_thread.pauses--;
	if (!thread_is_paused())
		end_detour();
}

void
thread_after_fork(void)
{
	family_after_fork();
	vcpus_after_fork(this_thread.own_vcpu, thread_bound());
}
