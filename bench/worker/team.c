/*
 * team.c: starts, pins and times a workload's threads.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

#include "common.h"
#include "worker.h"

#define DURATION_NS (60.0 * NS_PER_MS)
#define LEAST_ROUNDS 2

static struct {
	member_fn *body, *helper, *prepare;
	round_fn *round;
	pthread_barrier_t barrier;
	size_t cpus[CPU_SETSIZE]; /* In the order in which the driver wants them used. */
	size_t cpu_count;         /* 0 when run by hand: nothing is pinned. */
	size_t body_cpus;         /* The first so many; helpers get the rest. */
	alignas(2 * CACHE_LINE) atomic_uint running;
} team;

static void
share_cpus(const struct load *load)
{
	char *list = getenv(CPUS_VARIABLE);

	while (list != NULL && *list != '\0' && team.cpu_count < CPU_SETSIZE) {
		team.cpus[team.cpu_count++] = strtoul(list, &list, 10);
		list += *list == ',';
	}
	team.body_cpus = MAX(1, team.cpu_count * load->threads / (load->threads + load->helpers));
}

static void
pin(size_t position, size_t count)
{
	cpu_set_t set;

	if (team.cpu_count == 0)
		return;
	CPU_ZERO(&set);
	for (size_t i = 0; i < count; i++)
		CPU_SET(team.cpus[(position + i) % team.cpu_count], &set);
	check(pthread_setaffinity_np(pthread_self(), sizeof(set), &set), "cannot pin a thread");
}

static void *
run_body(void *argument)
{
	struct member *member = argument;

	pin(member->index % team.body_cpus, 1);
	team.body(member);
	atomic_fetch_sub(&team.running, 1);
	return NULL;
}

static void *
run_helper(void *argument)
{
	struct member *member = argument;
	size_t spare = team.cpu_count > team.body_cpus ? team.cpu_count - team.body_cpus : 1;

	pin(team.body_cpus + member->index % spare, 1);
	team.helper(member);
	return NULL;
}

static void
report_time(const struct member *members, size_t count)
{
	uint64_t operations = 0, start_ns = UINT64_MAX, end_ns = 0;

	for (size_t i = 0; i < count; i++) {
		operations += members[i].operations;
		start_ns = MIN(start_ns, members[i].start_ns);
		end_ns = MAX(end_ns, members[i].end_ns);
	}
	if (operations == 0)
		return;
	printf("operations %ju\n", (uintmax_t)operations);
	report_value((double)(end_ns - start_ns) / (double)operations);
}

void
team_run(const struct load *load, member_fn *body, member_fn *helper)
{
	unsigned int count = load->threads + load->helpers;
	unsigned int first_started = load->threads == 1 ? 1 : 0;
	struct member *members = scratch(count, sizeof(*members));
	pthread_t *threads = scratch(count, sizeof(*threads));

	team.body = body;
	team.helper = helper;
	team.running = load->threads;
	share_cpus(load);
	check(pthread_barrier_init(&team.barrier, NULL, load->threads), "pthread_barrier_init");
	for (unsigned int i = 0; i < count; i++) {
		bool is_body = i < load->threads;

		members[i] = (struct member){ .load = load,
			.index = is_body ? i : i - load->threads,
			.random = i,
			.slots = scratch(load->live, sizeof(void *)) };
		if (i >= first_started)
			check(pthread_create(
				  &threads[i], NULL, is_body ? run_body : run_helper, &members[i]),
			    "cannot start a thread");
	}
	if (first_started == 1)
		run_body(&members[0]);
	for (unsigned int i = first_started; i < count; i++)
		pthread_join(threads[i], NULL);
	report_time(members, load->threads);
}

void
team_unpin(void)
{
	pin(0, team.cpu_count);
}

void
team_wait(void)
{
	pthread_barrier_wait(&team.barrier);
}

bool
team_finished(void)
{
	return team.running == 0;
}

void
time_once(struct member *member, round_fn *round)
{
	team_wait();
	member->start_ns = now_ns();
	member->operations = round(member);
	member->end_ns = now_ns();
}

void
time_rounds(struct member *member, round_fn *round)
{
	unsigned int fixed = member->load->rounds;
	unsigned int least = fixed != 0 ? fixed : LEAST_ROUNDS;
	uint64_t duration_ns = fixed != 0 ? 0 : (uint64_t)(DURATION_NS * worker_scale);

	round(member);
	team_wait();
	member->start_ns = now_ns();
	for (unsigned int done = 0; done < least || member->end_ns - member->start_ns < duration_ns;
	    done++) {
		member->operations += round(member);
		member->end_ns = now_ns();
	}
	/* No thread's exit falls within another's time. */
	team_wait();
}

static void
repeat(struct member *member)
{
	if (team.prepare != NULL)
		team.prepare(member);
	time_rounds(member, team.round);
}

void
team_repeat(const struct load *load, member_fn *prepare, round_fn *round)
{
	team.prepare = prepare;
	team.round = round;
	team_run(load, repeat, NULL);
}
