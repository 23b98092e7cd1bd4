/*
 * machine.c: runs a load's steps on threads or in virtual time.
 */
#include "machine.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common.h"
#include "load.h"

#define IDLE_NS 1000

static bool is_virtual;
static size_t cpu_count;
static uma_vcpu_t *vcpus; /* Of the threads, whose caches must last from run to run. */
static bool (*thread_step)(size_t cpu);
static _Atomic uint64_t start_ns, stop_ns;
static struct vtime_totals sum;

static void *
do_nothing(void *unused)
{
	return unused;
}

void
machine_open(size_t cpus)
{
	pthread_t thread;

	if (cpus == 0)
		fail("the load needs a CPU");
	cpu_count = cpus;
	is_virtual = PARAMETER_CHOICE("clock", "real", "virtual") == 1;
	if (is_virtual) {
		for (size_t i = 0; i < COSTS; i++)
			vtime_costs[i] = (unsigned int)parameter(vtime_cost_names[i]);
		vtime_open(cpus);
		return;
	}
	/* Until a process has had a second thread, the allocator takes no lock at all. */
	check(pthread_create(&thread, NULL, do_nothing, NULL), "cannot start a thread");
	pthread_join(thread, NULL);
	vcpus = vcpus_create(cpus);
}

bool
machine_is_virtual(void)
{
	return is_virtual;
}

void
machine_bind(size_t cpu)
{
	if (is_virtual)
		vtime_bind(cpu);
	else
		uma_vcpu_bind(vcpus[cpu]);
}

static void
run_thread(struct member *member)
{
	/* The allocator counts a thread once it has had a CPU of its own, and keeps more for two.
	 */
	uma_curcpu();
	machine_bind(member->index);
	team_wait();
	atomic_compare_exchange_strong(&start_ns, &(uint64_t){}, now_ns());
	while (thread_step(member->index))
		continue;
	raise_to(&stop_ns, now_ns());
	/* No thread's exit falls within another's time. */
	team_wait();
	uma_vcpu_bind(NULL);
}

void
machine_run(bool (*step)(size_t cpu))
{
	if (!is_virtual) {
		uma_vcpu_bind(NULL);
		thread_step = step;
		start_ns = 0;
		team_run(&(struct load){ .threads = (unsigned int)cpu_count }, run_thread, NULL);
		sum.elapsed_ns += stop_ns - start_ns;
		return;
	}
	struct vtime_totals run = vtime_run(step);

	sum.elapsed_ns += run.elapsed_ns;
	sum.waited_ns += run.waited_ns;
	sum.worst_lock_waited_ns += run.worst_lock_waited_ns;
	sum.contentions += run.contentions;
	sum.faults += run.faults;
	sum.shootdowns += run.shootdowns;
}

void
machine_forget(void)
{
	sum = (struct vtime_totals){};
}

uint64_t
machine_elapsed_ns(void)
{
	return sum.elapsed_ns;
}

void
machine_report(void)
{
	const double percent_ns = (double)sum.elapsed_ns * (double)cpu_count / 100;

	if (!is_virtual)
		return;
	report_real("waiting_percent", (double)sum.waited_ns / percent_ns);
	report_real("at_one_lock", (double)sum.worst_lock_waited_ns / percent_ns);
	report_count("contentions", sum.contentions);
	report_count("faults", sum.faults);
	report_count("shootdowns", sum.shootdowns);
}

void
machine_called(size_t calls)
{
	if (is_virtual)
		vtime_spend(calls * vtime_costs[COST_CALL]);
}

void
machine_work(uint64_t ns)
{
	if (is_virtual)
		vtime_spend(ns);
	else if (ns != 0)
		for (uint64_t end_ns = now_ns() + ns; now_ns() < end_ns;)
			continue;
}

void
machine_sleep(uint64_t ns)
{
	if (is_virtual)
		vtime_sleep(ns);
	else if (ns != 0)
		nanosleep(
		    &(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
}

void
machine_idle(void)
{
	if (is_virtual)
		vtime_sleep(IDLE_NS);
	else
		sched_yield();
}

void
machine_write(void *base, size_t bytes)
{
	if (is_virtual)
		vtime_touch(base, bytes);
	else
		written(base, bytes);
}

void
machine_discard(void *base, size_t bytes)
{
	if (is_virtual)
		vtime_unmap(base, bytes);
	else
		check(madvise(base, bytes, MADV_DONTNEED) != 0 ? errno : 0, "madvise");
}

void
machine_lock(pthread_mutex_t *lock, uint64_t ns)
{
	if (is_virtual)
		vtime_hold(lock, ns);
	pthread_mutex_lock(lock);
}
