/*
 * relays.c: calls of libc's that the heap must hear of, and that are then passed on. Only the
 * shared library has them, since a static link would leave nothing to pass them on to.
 */
#include <grp.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

#include "compat/bridge.h"
#include "compat/symbols.h"
#include "os/advice.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists. */

/* Found on loading, since a signal handler or the child of a fork may not ask the loader. */
#define FIND_NEXT(name)                                                           \
	static typeof(name) *next_##name(void)                                    \
	{                                                                         \
		static typeof(name) *_Atomic next;                                \
                                                                                  \
		if (peek(&next) == NULL)                                          \
			poke(&next, (typeof(name) *)images_next_function(#name)); \
		return peek(&next);                                               \
	}                                                                         \
	static void __attribute__((constructor)) find_##name(void)                \
	{                                                                         \
		next_##name();                                                    \
	}

/*
 * libc has every thread change its ids, and aborts unless all succeed or all fail. Capabilities
 * are each thread's own, so the helpers leave meanwhile, and come back with the caller's.
 */
#define CHANGES_IDS(name, parameters, arguments)      \
	FIND_NEXT(name)                               \
	int name parameters                           \
	{                                             \
		uma_process_suspend(true);            \
		int result = next_##name() arguments; \
                                                      \
		uma_process_suspend(false);           \
		return result;                        \
	}

#define ADVISES(name, parameters, arguments, advice)           \
	FIND_NEXT(name)                                        \
	int name parameters                                    \
	{                                                      \
		uma_process_note_advice(start, bytes, advice); \
		return next_##name() arguments;                \
	}

/* NOLINTEND(bugprone-macro-parentheses) */

UMA_BEGIN_API

CHANGES_IDS(setuid, (uid_t id), (id))
CHANGES_IDS(setgid, (gid_t id), (id))
CHANGES_IDS(seteuid, (uid_t id), (id))
CHANGES_IDS(setegid, (gid_t id), (id))
CHANGES_IDS(setreuid, (uid_t real, uid_t effective), (real, effective))
CHANGES_IDS(setregid, (gid_t real, gid_t effective), (real, effective))
CHANGES_IDS(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
CHANGES_IDS(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
CHANGES_IDS(setgroups, (size_t count, const gid_t *groups), (count, groups))
CHANGES_IDS(initgroups, (const char *user, gid_t group), (user, group))

ADVISES(madvise, (void *start, size_t bytes, int advice), (start, bytes, advice), advice)
ADVISES(mprotect, (void *start, size_t bytes, int access), (start, bytes, access), ADVICE_PROTECT)
ADVISES(mlock, (const void *start, size_t bytes), (start, bytes), ADVICE_LOCK)
ADVISES(
    mlock2, (const void *start, size_t bytes, unsigned flags), (start, bytes, flags), ADVICE_LOCK)

FIND_NEXT(thrd_create)

/* The two kinds of body differ only in how much of the result's register counts. */
static int
create_c11(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *arg)
{
	(void)attributes;
	return next_thrd_create()((thrd_t *)thread, (thrd_start_t)(void (*)(void))body, arg);
}

int
thrd_create(thrd_t *thread, thrd_start_t body, void *arg)
{
	return uma_process_spawn(
	    create_c11, (pthread_t *)thread, NULL, (void *(*)(void *))(void (*)(void))body, arg);
}

UMA_END_API
