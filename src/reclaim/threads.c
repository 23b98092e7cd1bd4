/*
 * threads.c: counts the program's threads, and has helpers beside them while there are several.
 *
 * libuma_malloc starts them in the program's own pthread_create(), since one inside malloc could
 * meet the loader's locks. libuma has no libc name, so it counts the threads that call it, and
 * starts them in an allocation. In both, the last other thread joins them as it exits.
 */

#include "conf/conf.h"
#include "pool/meta.h"
#include "reclaim/reclaim.h"

/* A callback may be waiting for a lock that the program holds while it joins its thread. */
static const unsigned join_limits_s[HELPER_ROLES] = { 60, 1 };

static _Atomic unsigned threads, suspensions, file_jobs;
static _Atomic bool sees_spawns, has_callbacks;
/* Held across libc's calls and so outside the lock order. A forked child starts it afresh. */
static pthread_mutex_t adjusting = PTHREAD_MUTEX_INITIALIZER;

static bool
is_wanted(enum helper_role role)
{
	if (!conf.background || atomic_load(&suspensions) != 0)
		return false;
	if (role == HELPER_RECLAIMER && atomic_load(&file_jobs) != 0)
		return true;
	return atomic_load(&threads) > 1 && !peek(&helpers_have_stand_in) &&
	    (role == HELPER_RECLAIMER || atomic_load(&has_callbacks));
}

static bool
change_state(struct helper *helper, unsigned from, enum helper_state to)
{
	return atomic_compare_exchange_strong(&helper->state, &from, to);
}

static void
adjust_locked(enum helper_role role)
{
	struct helper *helper = &helpers[role];
	const bool wanted = is_wanted(role);

	if (wanted)
		change_state(helper, HELPER_DISMISSED, HELPER_RUNNING);
	else if (change_state(helper, HELPER_RUNNING, HELPER_DISMISSED))
		helper_wake();
	if (atomic_load(&helper->state) >= HELPER_DISMISSED &&
	    os_thread_join(&helper->thread, join_limits_s[role]))
		atomic_store(&helper->state, HELPER_ABSENT);
	if (wanted && change_state(helper, HELPER_ABSENT, HELPER_RUNNING) &&
	    !os_thread_start(&helper->thread, helper_main, helper))
		atomic_store(&helper->state, HELPER_ABSENT);
}

void
helpers_adjust(void)
{
	if (os_never_threaded() || this_thread.is_helper || this_thread.is_adjusting ||
	    this_thread.is_forking)
		return;
	KEEP_ERRNO;

	this_thread.is_adjusting = true;
	pthread_mutex_lock(&adjusting);
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		adjust_locked(role);
	pthread_mutex_unlock(&adjusting);
	this_thread.is_adjusting = false;
}

/* Whoever is left may never call again, so what the helpers would have released goes now. */
void
threads_note_exit(void)
{
	if (!this_thread.is_counted)
		return;
	this_thread.is_counted = false;
	if (atomic_fetch_sub(&threads, 1) > 2) {
		/* It leaves buckets behind, and those still counted may have left unseen. */
		if (helper_is_running() && peek(&upcall_marks.free_due_ms) != UPCALL_NEVER)
			helper_note_activity();
		return;
	}
	helpers_adjust();
	thread_pause();
	keep_enforce(0);
	thread_resume();
}

void
threads_count_caller(void)
{
	if (!this_thread.is_counted && !this_thread.is_helper &&
	    (this_thread.is_counted = thread_notice_exit()))
		atomic_fetch_add(&threads, 1);
}

void
threads_expect_spawns(void)
{
	atomic_store(&sees_spawns, true);
}

struct spawn {
	void *(*body)(void *);
	void *arg;
};

static void *
run_spawned(void *record)
{
	const struct spawn spawn = *(struct spawn *)record;

	meta_free(record);
	/* Its creator has counted it. A signal handler may have done so again. */
	if (this_thread.is_counted || !(this_thread.is_counted = thread_notice_exit()))
		atomic_fetch_sub(&threads, 1);
	return spawn.body(spawn.arg);
}

int
threads_spawn(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
    void *(*body)(void *), void *arg)
{
	struct spawn *spawn = this_thread.is_adjusting ? NULL : meta_alloc(sizeof(*spawn));

	if (spawn == NULL)
		return create(thread, attributes, body, arg);
	*spawn = (struct spawn){ body, arg };
	threads_count_caller();
	/* The last chance to learn the limit, where no helper will read it. */
	if (!conf.background && os_never_threaded())
		gauge_cgroup(0);
	atomic_fetch_add(&threads, 1);
	int error = create(thread, attributes, run_spawned, spawn);

	/* Under a limit on threads, the program's come first. */
	if (error == EAGAIN && helper_is_running()) {
		helpers_suspend();
		error = create(thread, attributes, run_spawned, spawn);
		atomic_fetch_sub(&suspensions, 1);
	}
	if (error != 0) {
		meta_free(spawn);
		atomic_fetch_sub(&threads, 1);
	}
	helpers_adjust();
	return error;
}

static bool
may_start_here(void)
{
	return !peek(&sees_spawns) && !this_thread.is_freeing;
}

void
threads_note_allocation(void)
{
	if (may_start_here() && is_wanted(HELPER_RECLAIMER))
		helpers_adjust();
}

void
threads_note_callbacks(void)
{
	if (!atomic_exchange(&has_callbacks, true))
		helpers_adjust();
}

void
helpers_suspend(void)
{
	atomic_fetch_add(&suspensions, 1);
	helpers_adjust();
}

void
helpers_resume(void)
{
	atomic_fetch_sub(&suspensions, 1);
	helpers_adjust();
}

bool
threads_run_file_job(void (*job)(void))
{
	sigset_t old;

	if (helper_take_file_job(job))
		return true;
	if (os_thread_count() == 1) {
		/* A signal handler may use descriptors too. */
		os_block_signals(&old);
		job();
		os_restore_signals(&old);
		return true;
	}
	if (!may_start_here() || helper_is_running())
		return false;
	/* The other threads do not call libuma, so nothing would tell a lasting helper to leave. */
	atomic_fetch_add(&file_jobs, 1);
	helpers_adjust();
	bool taken = helper_take_file_job(job);

	atomic_fetch_sub(&file_jobs, 1);
	helpers_adjust();
	return taken;
}

/* A stand-in sweeps where helpers would. Virtual CPUs that it plays stand for threads. */
bool
something_sweeps(void)
{
	if (!peek(&helpers_have_stand_in))
		return helper_is_running();
	return conf.background &&
	    (atomic_load(&threads) > 1 || peek(&vcpus.in_use) > peek(&vcpus.threads) + 1);
}

size_t
threads_in_program(void)
{
	size_t count = os_thread_count();

	if (count == 0)
		return atomic_load(&threads);
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		count -= atomic_load(&helpers[role].state) == HELPER_RUNNING;
	return count;
}

/* A thread whose first call comes after its last key destructor would be counted for ever. */
void
threads_recount(void)
{
	unsigned counted = atomic_load(&threads);

	if (peek(&sees_spawns) || threads_in_program() > 1 ||
	    !atomic_compare_exchange_strong(&threads, &counted, 1))
		return;
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		change_state(&helpers[role], HELPER_RUNNING, HELPER_DISMISSED);
}

void
threads_after_fork(void)
{
	atomic_store(&threads, this_thread.is_counted);
	atomic_store(&file_jobs, 0);
	pthread_mutex_init(&adjusting, NULL);
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		atomic_store(&helpers[role].state, HELPER_ABSENT);
	helper_after_fork();
}
