/*
 * wrappers.c: calls of glibc's that are passed on once the heap is ready for them. They are weak,
 * so that a program may have its own. In a static program nothing follows us, and glibc's other
 * name for the call serves.
 */
#include <stdio.h>
#include <string.h>

#include "compat/libc/atfork.h"
#include "compat/libc/displace.h"

#define WEAK __attribute__((weak))
#define NEXT(call, function) ((typeof(function) *)next(call))

UMA_BEGIN_API
FILE *_IO_popen(const char *command, const char *mode);
char *__strdup(const char *text);
char *__strndup(const char *text, size_t most);
UMA_END_API

enum call {
	REGISTER_ATFORK,
	POPEN,
	STRDUP,
	STRNDUP,
	CALLS
};

/* A static program that can fork has glibc's __register_atfork(), and not ours. */
static int
register_nothing(fork_handler *prepare, fork_handler *parent, fork_handler *child, void *owner)
{
	(void)prepare, (void)parent, (void)child, (void)owner;
	return 0;
}

static const struct stand_in calls[CALLS] = { { "__register_atfork", register_nothing },
	{ "popen", _IO_popen }, { "strdup", __strdup }, { "strndup", __strndup } };
static void *_Atomic found[CALLS];

static COLD void *
look_up(enum call call)
{
	displace_once();
	void *function = images_next_function(calls[call].name);

	poke(&found[call], function != NULL ? function : calls[call].function);
	return peek(&found[call]);
}

static inline void *
next(enum call call)
{
	void *function = peek(&found[call]);

	return likely(function != NULL) ? function : look_up(call);
}

/* Now, since the child of a fork may find the list of images locked. */
static void __attribute__((constructor))
on_load(void)
{
	for (enum call call = REGISTER_ATFORK; call < CALLS; call++)
		next(call);
}

UMA_BEGIN_API

WEAK int
__register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child, void *owner)
{
	return register_after_ours(
	    NEXT(REGISTER_ATFORK, __register_atfork), prepare, parent, child, owner);
}

/* It allocates under the lock on its list of streams, which fork takes from glibc 2.41. */
WEAK FILE *
popen(const char *command, const char *mode)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	uma_process_hold_forks();
	FILE *stream = NEXT(POPEN, popen)(command, mode);

	uma_process_allow_forks();
	pthread_setcancelstate(cancel_state, NULL);
	return stream;
}

/* Either may be a process's first allocation, which another allocator must not serve. */
WEAK char *
strdup(const char *text)
{
	return NEXT(STRDUP, strdup)(text);
}

WEAK char *
strndup(const char *text, size_t most)
{
	return NEXT(STRNDUP, strndup)(text, most);
}

UMA_END_API
