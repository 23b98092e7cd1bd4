/*
 * vtime.c: the CPUs' clocks, the times at which each lock is held, and the pages that are in.
 *
 * A step runs to its end, so it can take a lock at a time that other CPUs have yet to reach. A lock
 * therefore remembers every span still to come, and an earlier CPU may use a gap between two.
 */
#include "vtime.h"

#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uma/vcpu.h>

#include "common.h"

#define MODEL_PAGE_BYTES 4096
#define CHUNK_PAGES 512

unsigned int vtime_costs[COSTS] = { 1, 25, 180, 1300, 1300, 11000, 6900 };
const char *const vtime_cost_names[COSTS] = { "call", "lock", "handover", "syscall", "fault",
	"shootdown", "interrupt" };

struct cpu {
	uma_vcpu_t vcpu;
	uint64_t clock_ns, wake_ns;
	uint64_t interrupts; /* How many of all so far it has paid for, or sent. */
};

struct span {
	uint64_t start_ns, end_ns;
	const struct cpu *holder; /* The last, if several followed one another. */
};

/* This and the next start with their key, for record_at(). */
struct lock {
	uintptr_t address;
	struct span *spans; /* In order. Only the first can be over for every CPU. */
	size_t count, room;
	uint64_t waited_ns;
};

struct chunk {
	uintptr_t number;
	bool is_in[CHUNK_PAGES];
};

static struct cpu *cpus, **queue; /* A heap, with the earliest first. */
static struct cpu *running;       /* NULL outside a run. */
static size_t cpu_count;
static uint64_t earliest_ns, stepped_ms, interrupts;
static struct vtime_totals totals;
static void *locks, *chunks;

static void *
got(void *memory)
{
	if (memory == NULL)
		errx(EXIT_FAILURE, "no memory for virtual time");
	return memory;
}

static int
compare_keys(const void *left, const void *right)
{
	uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;

	return (a > b) - (a < b);
}

/* A new record is all zeroes but for its key. */
static void *
record_at(void **tree, uintptr_t key, size_t bytes)
{
	uintptr_t **entry = got(tsearch(&key, tree, compare_keys));

	if (*entry == &key) {
		*entry = got(calloc(1, bytes));
		**entry = key;
	}
	return *entry;
}

uint64_t
vtime_now_ns(void)
{
	return running != NULL ? running->clock_ns : earliest_ns;
}

void
vtime_spend(uint64_t ns)
{
	if (running != NULL)
		running->clock_ns += ns;
}

void
vtime_sleep(uint64_t ns)
{
	if (running != NULL)
		running->wake_ns = MAX(running->wake_ns, running->clock_ns) + ns;
}

static void
forget_the_past(struct lock *lock)
{
	size_t over = 0;

	while (over + 1 < lock->count && lock->spans[over + 1].end_ns <= earliest_ns)
		over++;
	lock->count -= over;
	if (over != 0)
		memmove(lock->spans, lock->spans + over, lock->count * sizeof(*lock->spans));
}

static void
add_span(struct lock *lock, size_t at, struct span span)
{
	if (at > 0 && lock->spans[at - 1].end_ns == span.start_ns) {
		span.start_ns = lock->spans[at - 1].start_ns;
		lock->spans[at - 1] = span;
		return;
	}
	if (lock->count == lock->room) {
		lock->room = 2 * lock->room + 2;
		lock->spans = got(realloc(lock->spans, lock->room * sizeof(span)));
	}
	memmove(lock->spans + at + 1, lock->spans + at, (lock->count++ - at) * sizeof(span));
	lock->spans[at] = span;
}

bool
vtime_hold(const void *address, uint64_t ns)
{
	if (running == NULL)
		return false;
	struct lock *lock = record_at(&locks, (uintptr_t)address, sizeof(*lock));
	struct span span = { .start_ns = running->clock_ns, .holder = running };

	forget_the_past(lock);
	size_t next = lock->count;

	while (next > 0 && lock->spans[next - 1].end_ns > span.start_ns)
		next--;
	for (;; span.start_ns = lock->spans[next++].end_ns) {
		bool moves = next > 0 && lock->spans[next - 1].holder != running;

		span.end_ns = span.start_ns + ns + (moves ? vtime_costs[COST_HANDOVER] : 0);
		if (next == lock->count || span.end_ns <= lock->spans[next].start_ns)
			break;
	}
	uint64_t waited_ns = span.start_ns - running->clock_ns;

	add_span(lock, next, span);
	running->clock_ns = span.end_ns;
	lock->waited_ns += waited_ns;
	totals.waited_ns += waited_ns;
	totals.worst_lock_waited_ns = MAX(totals.worst_lock_waited_ns, lock->waited_ns);
	totals.locks++;
	totals.contentions += waited_ns != 0;
	return waited_ns != 0;
}

/* Returns how many pages that changed. */
static size_t
mark_pages(const void *base, size_t bytes, bool is_in)
{
	uintptr_t end = howmany((uintptr_t)base + bytes, MODEL_PAGE_BYTES);
	struct chunk *chunk = NULL;
	size_t changed = 0;

	for (uintptr_t page = (uintptr_t)base / MODEL_PAGE_BYTES; page < end; page++) {
		if (chunk == NULL || page % CHUNK_PAGES == 0)
			chunk = record_at(&chunks, page / CHUNK_PAGES, sizeof(*chunk));
		changed += chunk->is_in[page % CHUNK_PAGES] != is_in;
		chunk->is_in[page % CHUNK_PAGES] = is_in;
	}
	return changed;
}

void
vtime_touch(const void *base, size_t bytes)
{
	size_t faults = mark_pages(base, bytes, true);

	totals.faults += faults;
	vtime_spend(faults * vtime_costs[COST_FAULT]);
}

static void
interrupt_others(void)
{
	if (running == NULL || cpu_count == 1)
		return;
	totals.shootdowns++;
	interrupts++;
	running->interrupts++;
	vtime_spend(vtime_costs[COST_SHOOTDOWN]);
}

void
vtime_unmap(const void *base, size_t bytes)
{
	if (mark_pages(base, bytes, false) != 0)
		interrupt_others();
}

static uint64_t
model(enum uma_event event, const void *address, size_t bytes)
{
	static const char address_space;

	switch (event) {
	case UMA_EVENT_LOCK:
		return vtime_hold(address, vtime_costs[COST_LOCK]);
	case UMA_EVENT_SYSTEM_CALL:
		totals.system_calls++;
		vtime_hold(&address_space, vtime_costs[COST_SYSCALL]);
		break;
	case UMA_EVENT_UNMAP:
		vtime_unmap(address, bytes);
		break;
	case UMA_EVENT_FENCE:
		interrupt_others();
		break;
	case UMA_EVENT_CLOCK:
		return (vtime_now_ns() - stepped_ms * NS_PER_MS) / NS_PER_US;
	}
	return 0;
}

void
vtime_open(size_t count)
{
	uma_clock_model(model);
	cpu_count = count;
	cpus = got(calloc(count, sizeof(*cpus)));
	queue = got(calloc(count, sizeof(struct cpu *)));
	for (size_t i = 0; i < count; i++)
		cpus[i].vcpu = got(uma_vcpu_create(0));
}

void
vtime_bind(size_t cpu)
{
	uma_vcpu_bind(cpus[cpu].vcpu);
}

static uint64_t
ready_ns(const struct cpu *cpu)
{
	return MAX(cpu->clock_ns, cpu->wake_ns);
}

static bool
is_before(const struct cpu *a, const struct cpu *b)
{
	return ready_ns(a) != ready_ns(b) ? ready_ns(a) < ready_ns(b) : a < b;
}

static void
replace_earliest(struct cpu *cpu, size_t queued)
{
	size_t at = 0;

	for (size_t child = 1; child < queued; at = child, child = 2 * child + 1) {
		child += child + 1 < queued && is_before(queue[child + 1], queue[child]);
		if (is_before(cpu, queue[child]))
			break;
		queue[at] = queue[child];
	}
	queue[at] = cpu;
}

static void
resume(struct cpu *cpu)
{
	uint64_t due_ms = ready_ns(cpu) / NS_PER_MS - stepped_ms;

	/* Periodic work is the helper thread's, so no CPU pays for it. */
	running = NULL;
	earliest_ns = ready_ns(cpu);
	stepped_ms += due_ms;
	if (due_ms != 0)
		uma_clock_step(due_ms);
	uma_vcpu_bind(cpu->vcpu);
	cpu->clock_ns += (interrupts - cpu->interrupts) * vtime_costs[COST_INTERRUPT];
	cpu->clock_ns = ready_ns(cpu);
	cpu->interrupts = interrupts;
	running = cpu;
}

static void
clear_waiting(const void *node, VISIT visit, int depth)
{
	(void)visit, (void)depth;
	(*(struct lock *const *)node)->waited_ns = 0;
}

struct vtime_totals
vtime_run(bool (*step)(size_t cpu))
{
	const uint64_t start_ns = earliest_ns;

	totals = (struct vtime_totals){};
	twalk(locks, clear_waiting);
	for (size_t i = 0; i < cpu_count; i++) {
		cpus[i] = (struct cpu){ cpus[i].vcpu, start_ns, start_ns, interrupts };
		queue[i] = &cpus[i];
	}
	for (size_t queued = cpu_count; queued > 0;) {
		resume(queue[0]);
		struct cpu *next = step((size_t)(running - cpus)) ? running : queue[--queued];

		totals.elapsed_ns = MAX(totals.elapsed_ns, ready_ns(running) - start_ns);
		replace_earliest(next, queued);
	}
	running = NULL;
	earliest_ns = start_ns + totals.elapsed_ns;
	uma_vcpu_bind(NULL);
	return totals;
}
