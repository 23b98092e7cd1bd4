/*
 * nudge.c: wakes the helper thread, or else turns the program's next free into a slow path.
 *
 * The process runs meanwhile, and a write may land byte by byte. So each one is harmless in any
 * state and in any part: it only brings a deadline forward, or lowers a ceiling.
 */
#include "nudge.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/upcall.h"
#include "reclaim/helper.h"
#include "vcpu/vcpu.h"

/*
 * No other process can wake a private futex. But an interrupted wait starts again, and then finds
 * its word changed. Only that thread is touched, and its tracer's exit lets it go in any state.
 */
static bool
interrupt(pid_t thread)
{
	const pid_t tracer = fork();
	int status;

	if (tracer == 0)
		_exit(ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 ||
		    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0);
	return tracer > 0 && waitpid(tracer, &status, 0) == tracer && status == 0;
}

static bool
wake_if_named(const struct process *process, const char *thread, void *line)
{
	char *name = process_read_file(process, thread, "comm");
	const bool is_helper = name != NULL && strcmp(name, line) == 0;

	free(name);
	return is_helper && interrupt((pid_t)strtol(thread, NULL, 10));
}

/* A program may use a slot for something else, so its kind is read as late as can be. */
static void
close_to_frees(
    const struct process *process, const struct heap_root *root, const char *table, unsigned slot)
{
	const struct uma_cache *cache = (const void *)(table + (size_t)slot * SLOT_BYTES);
	struct uma_cache seen;
	struct slot entry;

	if (!PROCESS_READ(process, &seen, cache))
		return;
	/* Only a ceiling that is an address is in use. */
	const uintptr_t *ceil = seen.ceil != 0 ? &cache->ceil
	    : (intptr_t)seen.limited_ceil > 0  ? &cache->limited_ceil
					       : NULL;

	if (ceil != NULL && PROCESS_READ(process, &entry, &root->slots->table[slot]) &&
	    entry.kind == SLOT_ZONE)
		PROCESS_WRITE(process, ceil, &(uintptr_t){});
}

/* Allocations alone soon empty a cache, so only frees need to be stopped. */
static void
close_caches(const struct process *process, const struct heap_root *root)
{
	struct uma_vcpu vcpu;
	struct vcpus all;
	unsigned end;

	if (!PROCESS_READ(process, &all, root->vcpus) ||
	    !PROCESS_READ(process, &end, &root->slots->end))
		return;
	/* Numbers fall along the list. */
	unsigned bound = UINT32_MAX;

	for (const struct uma_vcpu *at = all.newest;
	    at != NULL && PROCESS_READ(process, &vcpu, at) && vcpu.id < bound;
	    at = vcpu.next, bound = vcpu.id) {
		/* A large table is unmapped once its thread has gone, which a lone one cannot. */
		const bool table_stays = all.threads == 1 && vcpu.use == VCPU_OF_THREAD &&
		    vcpu.table != root->closed_table;
		const size_t count = min_size(end, table_stays ? SLOT_COUNT : SLOT_FIRST_FREE);

		for (unsigned slot = 0; vcpu.bound && slot < count; slot++)
			close_to_frees(process, root,
			    slot < SLOT_FIRST_FREE ? vcpu.fixed_table : vcpu.table, slot);
	}
}

void
nudge(const struct process *process, const struct heap_root *root)
{
	/* The top byte, which the process's own counting hardly ever moves. */
	const uint8_t *wakeups = (const uint8_t *)root->helper_wakeups + sizeof(uint32_t) - 1;
	const uint64_t now = 0;
	uint8_t count;

	PROCESS_WRITE(process, &root->upcall_marks->alloc_due_ms, &now);
	PROCESS_WRITE(process, &root->upcall_marks->free_due_ms, &now);
	if (PROCESS_READ(process, &count, wakeups))
		PROCESS_WRITE(process, wakeups, &(uint8_t){ count + 1u });
	/* Where there are two, the first of these does the periodic work. */
	if (!process_find_thread(process, wake_if_named, HELPER_CALLER_NAME "\n") &&
	    !process_find_thread(process, wake_if_named, HELPER_RECLAIMER_NAME "\n"))
		close_caches(process, root);
}
