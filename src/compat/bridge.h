/*
 * bridge.h: what libc's names tell the heap. These are exported, so that with both libraries
 * loaded they reach the copy that is in use.
 */
#pragma once

#include "reclaim/helper.h"

UMA_BEGIN_API

/* pthread_create() by way of `create`. With NULL, only says that every thread will come this way.
 */
int uma_process_spawn(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
    void *(*body)(void *), void *arg);
/* From a call with true to one with false, the process has only its own threads. */
void uma_process_suspend(bool suspended);
/* The program has given that range advice; see os/advice.h. */
void uma_process_note_advice(const void *start, size_t bytes, int advice);

UMA_END_API
