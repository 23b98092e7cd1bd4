/*
 * thread.c: starting and joining the allocator's threads. These calls may change errno.
 */
#include "os/thread.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "conf/conf.h"

/* libc takes static TLS out of the stack that it is told of, so this much lies below that one. */
#define STACK_BYTES MIB
#define MOST_TLS_BYTES (64 * GIB)

enum {
	KERNEL_CLOSE_RANGE = 436, /* On every 64-bit port but Alpha and MIPS. */
	KERNEL_CLOSE_RANGE_UNSHARE = 2
};

struct scheduling {
	cpu_set_t cpus;
	long policy, niceness; /* The kernel's 20 - nice. */
	struct sched_param priority;
};

static struct scheduling at_start;

/* musl's wrappers for the scheduler always fail. */
static struct scheduling
current_scheduling(void)
{
	struct scheduling now = { .policy = syscall(SYS_sched_getscheduler, 0),
		.niceness = syscall(SYS_getpriority, PRIO_PROCESS, 0) };

	sched_getaffinity(0, sizeof(now.cpus), &now.cpus);
	if (now.policy != SCHED_OTHER)
		syscall(SYS_sched_getparam, 0, &now.priority);
	return now;
}

void
os_threads_init(void)
{
	KEEP_ERRNO;

	if (conf.extras)
		at_start = current_scheduling();
}

void
os_block_signals(sigset_t *old)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, old);
}

void
os_restore_signals(const sigset_t *old)
{
	pthread_sigmask(SIG_SETMASK, old, NULL);
}

static bool
double_stack(struct os_thread *thread)
{
	size_t bytes = max_size(2 * thread->stack_bytes, STACK_BYTES);
	char *stack = os_map_sparse(STACK_BYTES + bytes, os_page_size());

	if (stack == NULL)
		return false;
	mprotect(stack, os_page_size(), PROT_NONE);
	if (thread->stack != NULL)
		os_unmap(thread->stack, STACK_BYTES + thread->stack_bytes);
	thread->stack = stack;
	thread->stack_bytes = bytes;
	return true;
}

/* EINVAL says that the static TLS does not fit. */
bool
os_thread_start(struct os_thread *thread, void *(*body)(void *), void *arg)
{
	pthread_attr_t attributes;
	sigset_t old;
	int error;

	if (!os_permit(OS_THREAD) || (thread->stack == NULL && !double_stack(thread)) ||
	    pthread_attr_init(&attributes) != 0)
		return false;
	os_block_signals(&old);
	do {
		pthread_attr_setstack(
		    &attributes, thread->stack + STACK_BYTES, thread->stack_bytes);
		error = pthread_create(&thread->handle, &attributes, body, arg);
	} while (error == EINVAL && thread->stack_bytes < MOST_TLS_BYTES && double_stack(thread));
	os_restore_signals(&old);
	pthread_attr_destroy(&attributes);
	return error == 0;
}

/* Sandboxes kill for the calls that set these, and the kernel may refuse a higher priority. */
static void
restore_scheduling(void)
{
	const struct scheduling now = current_scheduling();

	if (at_start.niceness <= 0 || !os_is_unfiltered())
		return;
	if (now.policy != at_start.policy ||
	    now.priority.sched_priority != at_start.priority.sched_priority)
		syscall(SYS_sched_setscheduler, 0, at_start.policy, &at_start.priority);
	if (now.niceness != at_start.niceness)
		setpriority(PRIO_PROCESS, 0, (int)(20 - at_start.niceness));
	if (!CPU_EQUAL(&now.cpus, &at_start.cpus))
		sched_setaffinity(0, sizeof(at_start.cpus), &at_start.cpus);
}

void
os_thread_begin(struct os_thread *thread, const char *name)
{
	thread->id = os_thread_id();
	restore_scheduling();
	prctl(PR_SET_NAME, name, 0L, 0L, 0L);
}

bool
os_thread_leave_descriptors(void)
{
	this_thread.has_own_descriptors =
	    syscall(KERNEL_CLOSE_RANGE, 0u, ~0u, KERNEL_CLOSE_RANGE_UNSHARE) == 0;
	return this_thread.has_own_descriptors;
}

bool
os_thread_join(struct os_thread *thread, unsigned limit_s)
{
	struct patience patience = { .limit_ms = 100 };
	struct timespec deadline = {};
	int cancel_state;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += limit_s;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	bool joined = pthread_timedjoin_np(thread->handle, NULL, &deadline) == 0;

	pthread_setcancelstate(cancel_state, NULL);
	/* A join returns while the kernel is still taking the thread apart. */
	while (joined && !os_thread_is_gone(thread->id) && os_wait_longer(&patience))
		continue;
	return joined;
}
