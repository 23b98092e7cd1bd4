/*
 * bridge.c: what libc's names tell the heap.
 */
#include "compat/bridge.h"

#include "pool/pool.h"
#include "process/boot.h"

int
uma_process_spawn(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
    void *(*body)(void *), void *arg)
{
	threads_expect_spawns();
	if (create == NULL)
		return 0;
	boot_process();
	return threads_spawn(create, thread, attributes, body, arg);
}

void
uma_process_suspend(bool suspended)
{
	if (suspended)
		helpers_suspend();
	else
		helpers_resume();
}

void
uma_process_note_advice(const void *start, size_t bytes, int advice)
{
	advice_note((uintptr_t)start, bytes, advice);
}
