/*
 * atfork.h: glibc's fork locks its own malloc after every handler has run, since a handler may wait
 * for a thread that is allocating. Ours are locked by a handler, so that must be registered first.
 */
#pragma once

#include <pthread.h>
#include <string.h>

#include "process/fork.h"

typedef void fork_handler(void);
typedef int fork_registrar(
    fork_handler *prepare, fork_handler *parent, fork_handler *child, void *owner);

#ifdef __GLIBC__
#include <gnu/libc-version.h>

UMA_BEGIN_API
fork_registrar __register_atfork;
UMA_END_API

/* The list grows under its lock, which from this version fork takes again after each handler. */
#define FORK_RETAKES_THE_LIST (strverscmp(gnu_get_libc_version(), "2.36") >= 0)
#else
#define FORK_RETAKES_THE_LIST false
#endif

static inline int
register_after_ours(fork_registrar *registrar, fork_handler *prepare, fork_handler *parent,
    fork_handler *child, void *owner)
{
	const bool holds = FORK_RETAKES_THE_LIST;

	uma_process_hold_forks();
	/* Any other fork has that lock already when it waits for us. */
	if (!holds)
		uma_process_allow_forks();
	int error = registrar(prepare, parent, child, owner);

	if (holds)
		uma_process_allow_forks();
	return error;
}
