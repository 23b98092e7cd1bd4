/*
 * helper.h: the threads that give memory back while the program makes no calls.
 *
 * They exist only while the program has several of its own. The reclaimer has a table of
 * descriptors to itself, so it can read files but cannot run the program's code. A program with
 * callbacks therefore gains a second thread, which takes over the periodic work.
 */
#pragma once

#include "os/thread.h"

#define HELPER_RECLAIMER_NAME "uma-reclaim"
#define HELPER_CALLER_NAME "uma-callbacks"

enum helper_role {
	HELPER_RECLAIMER,
	HELPER_CALLER,
	HELPER_ROLES
};

/* Only the helper sets HELPER_LEFT, and only threads.c the others. */
enum helper_state {
	HELPER_ABSENT,
	HELPER_RUNNING,
	HELPER_DISMISSED,
	HELPER_LEFT /* It has yet to be joined. */
};

struct helper {
	_Atomic unsigned state; /* enum helper_state */
	struct os_thread thread;
};

extern HIDDEN struct helper helpers[HELPER_ROLES];
/* The program does their periodic work itself, so none starts but for a file job. */
extern HIDDEN _Atomic bool helpers_have_stand_in;
/* They sleep while this stays the same. */
extern HIDDEN _Atomic uint32_t helper_wakeups;

/* helper.c: what they do. */
void *helper_main(void *helper);
bool helper_is_running(void);
void helper_wake(void);
/* A slow path has run, so there will be something to release. */
void helper_note_activity(void);
/* Returns whether one will run the pending maxactions. */
bool helper_take_maxactions(void);
/* Has the reclaimer run `job`, and waits a moment for that. False if it cannot. */
bool helper_take_file_job(void (*job)(void));
/* They will run no more callbacks once the current round is over. */
void helper_stop(void);
/* Between these they hold no item and the caller is paused, so that its reclaim is complete. */
void helper_stand_aside(void);
void helper_carry_on(void);
void helper_after_fork(void);

/* threads.c: when they exist. */
typedef int thread_creator(
    pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *arg);

/* Counts the calling thread until it exits. */
void threads_count_caller(void);
void threads_note_exit(void);
/* From now on every thread comes through threads_spawn(), and no allocation starts a helper. */
void threads_expect_spawns(void);
/* pthread_create(), by way of libc's. */
int threads_spawn(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
    void *(*body)(void *), void *arg);
/* Called in allocations, for a program whose pthread_create() is not ours. */
void threads_note_allocation(void);
/* The program has code for the helpers to run. Never called inside malloc. */
void threads_note_callbacks(void);
/* Starts or joins helpers as the settings now ask. Never called inside malloc. */
void helpers_adjust(void);
/* Between these, which nest, there is no helper but the caller. */
void helpers_suspend(void);
void helpers_resume(void);
/* Runs `job`, which opens files, where no other thread uses descriptors; or returns false. */
bool threads_run_file_job(void (*job)(void));
/* Whether idle memory goes back even if no thread calls. */
bool something_sweeps(void);
/* Threads of the program's own, by the kernel's count if there is one. */
size_t threads_in_program(void);
/* For a helper that is about to sleep: dismisses them if the other threads have left unseen. */
void threads_recount(void);
void threads_after_fork(void);
