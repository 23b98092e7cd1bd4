/*
 * threads.c: pthread_create(), which is where the helpers start.
 */
#include <threads.h>

#include "compat/bridge.h"
#include "compat/symbols.h"

/* In a static program this is libc's own name for it, which thrd_create() brings into the link. */
extern thread_creator __pthread_create __attribute__((weak, visibility("default")));
static typeof(thrd_create) *const brings_it_in __attribute__((used)) = thrd_create;

static thread_creator *
next_creator(void)
{
	static thread_creator *_Atomic next;

	if (peek(&next) == NULL)
		poke(&next,
		    __pthread_create != NULL
			? __pthread_create
			: (thread_creator *)images_next_function("pthread_create"));
	return peek(&next);
}

static void __attribute__((constructor))
on_load(void)
{
	next_creator();
	uma_process_spawn(NULL, NULL, NULL, NULL, NULL);
}

UMA_BEGIN_API

/* Weak, so that a static link still takes a program's own wrapper. */
__attribute__((weak)) int
pthread_create(
    pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *arg)
{
	return uma_process_spawn(next_creator(), thread, attributes, body, arg);
}

UMA_END_API
