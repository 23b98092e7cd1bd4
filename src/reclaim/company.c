/*
 * company.c: counts the program's threads, and has helpers beside them while there are several.
 *
 * libuma_malloc starts them in the program's own pthread_create(), since one inside malloc could
 * meet the loader's locks. libuma has no libc name, so it counts the threads that call it, and
 * starts them in an allocation. In both, the last other thread joins them as it exits.
 */
#include <errno.h>

#include "conf/conf.h"
#include "pool/meta.h"
#include "reclaim/gauge.h"
#include "reclaim/reclaim.h"

/* The caches that so many threads leave pin too few slabs to be worth a purge. */
#define FEW_SPARES 4

/* A callback may be waiting for a lock that the program holds while it joins its thread. */
static const unsigned join_limits_s[HELPER_ROLES] = { 60, 1 };

THREAD_LOCAL bool company_thread_is_freeing;
static THREAD_LOCAL bool is_counted, is_adjusting;
static _Atomic unsigned threads, suspensions, errands;
static _Atomic bool sees_spawns, has_callbacks;
/* Held across libc's calls and so outside the lock order. A forked child starts it afresh. */
static pthread_mutex_t adjusting = PTHREAD_MUTEX_INITIALIZER;

static bool
is_wanted(enum helper_role role)
{
	if (!conf.background || atomic_load(&suspensions) != 0)
		return false;
	if (role == HELPER_RECLAIMER && atomic_load(&errands) != 0)
		return true;
	return atomic_load(&threads) > 1 && !clock_is_stepped() &&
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
company_adjust(void)
{
	if (os_never_threaded() || thread_is_helper || is_adjusting || lock_thread_is_forking)
		return;
	int saved_errno = errno;

	is_adjusting = true;
	pthread_mutex_lock(&adjusting);
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		adjust_locked(role);
	pthread_mutex_unlock(&adjusting);
	is_adjusting = false;
	errno = saved_errno;
}

/* Whoever is left may never call again, so what the helpers would have released goes now. */
void
company_leave(void)
{
	if (!is_counted)
		return;
	is_counted = false;
	if (atomic_fetch_sub(&threads, 1) > 2) {
		/* It leaves caches behind, and those still counted may have left unseen. */
		if (helper_is_running() && peek(&hook.free_due_ms) != HOOK_NEVER)
			helper_note_activity();
		return;
	}
	company_adjust();
	thread_pause();
	if (peek(&vcpus.spare_count) > FEW_SPARES)
		caches_purge(&(struct sweep){ .filter = idle_feeds_pool, .domain = UMA_ANYDOMAIN });
	keep_enforce(0);
	thread_resume();
}

void
company_join(void)
{
	if (!is_counted && !thread_is_helper && (is_counted = thread_watch_exit()))
		atomic_fetch_add(&threads, 1);
}

void
company_expect_spawns(void)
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
	if (is_counted || !(is_counted = thread_watch_exit()))
		atomic_fetch_sub(&threads, 1);
	return spawn.body(spawn.arg);
}

int
company_spawn(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
    void *(*body)(void *), void *arg)
{
	struct spawn *spawn = is_adjusting ? NULL : meta_alloc(sizeof(*spawn));

	if (spawn == NULL)
		return create(thread, attributes, body, arg);
	*spawn = (struct spawn){ body, arg };
	company_join();
	/* The last chance to learn the limit, where no helper will read it. */
	if (!conf.background && os_never_threaded())
		gauge_cgroup(0);
	atomic_fetch_add(&threads, 1);
	int error = create(thread, attributes, run_spawned, spawn);

	/* Under a limit on threads, the program's come first. */
	if (error == EAGAIN && helper_is_running()) {
		company_suspend();
		error = create(thread, attributes, run_spawned, spawn);
		atomic_fetch_sub(&suspensions, 1);
	}
	if (error != 0) {
		meta_free(spawn);
		atomic_fetch_sub(&threads, 1);
	}
	company_adjust();
	return error;
}

static bool
may_start_here(void)
{
	return !peek(&sees_spawns) && !company_thread_is_freeing;
}

void
company_note_allocation(void)
{
	if (may_start_here() && is_wanted(HELPER_RECLAIMER))
		company_adjust();
}

void
company_note_callbacks(void)
{
	if (!atomic_exchange(&has_callbacks, true))
		company_adjust();
}

void
company_suspend(void)
{
	atomic_fetch_add(&suspensions, 1);
	company_adjust();
}

void
company_resume(void)
{
	atomic_fetch_sub(&suspensions, 1);
	company_adjust();
}

bool
company_run_errand(void (*errand)(void))
{
	sigset_t old;

	if (helper_take_errand(errand))
		return true;
	if (os_thread_count() == 1) {
		/* A signal handler may use descriptors too. */
		os_block_signals(&old);
		errand();
		os_restore_signals(&old);
		return true;
	}
	if (!may_start_here() || helper_is_running())
		return false;
	/* The other threads do not call libuma, so nothing would tell a lasting helper to leave. */
	atomic_fetch_add(&errands, 1);
	company_adjust();
	bool taken = helper_take_errand(errand);

	atomic_fetch_sub(&errands, 1);
	company_adjust();
	return taken;
}

size_t
company_size(void)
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
company_recount(void)
{
	unsigned counted = atomic_load(&threads);

	if (peek(&sees_spawns) || company_size() > 1 ||
	    !atomic_compare_exchange_strong(&threads, &counted, 1))
		return;
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		change_state(&helpers[role], HELPER_RUNNING, HELPER_DISMISSED);
}

void
company_after_fork(void)
{
	atomic_store(&threads, is_counted);
	atomic_store(&errands, 0);
	pthread_mutex_init(&adjusting, NULL);
	for (enum helper_role role = 0; role < HELPER_ROLES; role++)
		atomic_store(&helpers[role].state, HELPER_ABSENT);
	helper_after_fork();
}
