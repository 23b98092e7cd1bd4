/*
 * storm.c: the threads of a storm. Items pass between them through mailboxes, and each carries a
 * stamp that a second owner would overwrite.
 */
#include "storm.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <uma/malloc.h>
#include <uma/policy.h>
#include <uma/pressure.h>
#include <uma/smr.h>
#include <uma/stats.h>
#include <unistd.h>

#include "base/base.h"
#include "os/os.h"
#include "scatter.h"
#include "support/policy.h"
#include "support/thread.h"
#include "vcpu/epoch.h"

#define WORKERS 4
#define MAILBOXES 2048
#define MOST_AT_ONCE 200
#define LIMIT (WORKERS - 1)
#define WIDE_LIMIT 300
#define PUBLISHED 8
#define LOOSE_CPUS 3
/* Enough for every thread that can be in use_chain(). */
#define CHAIN_SHARE 8
#define CHAIN_LIMIT ((WORKERS + 5) * CHAIN_SHARE)
#define FAULT_ONE_IN 4
#define GONE UINT64_MAX

/* The zones before ZONE_NARROW are those whose items go into mailboxes. */
enum shared_zone {
	ZONE_SMALL,
	ZONE_CALLBACKS,
	ZONE_SECOND,
	ZONE_LAYERED,
	ZONE_NARROW,
	ZONE_WIDE,
	ZONE_RESERVED,
	ZONE_CLUSTERS, /* Limited. Each of the next two caches items of the one before. */
	ZONE_PACKETS,
	ZONE_QUEUED,
	ZONE_SMR,
	ZONE_SMR_LIMITED,
	ZONES,
	FROM_MALLOC
};

/* The start of every item. */
struct stamp {
	uint32_t source, bytes;
	uint64_t value; /* Also in its last eight bytes, if it has more. */
};

struct actor {
	pthread_t thread;
	struct random random;
	void (*step)(struct random *random);
};

static uma_zone_t zones[ZONES];
static struct stamp *_Atomic mailboxes[MAILBOXES], *_Atomic published[PUBLISHED];
static _Atomic long narrow_held, constructed, initialised;
static _Atomic uint64_t operations, forks, threads, zones_made, fault_turn;
static pthread_barrier_t barrier;
static size_t burst_steps;
static bool with_faults, chain_is_exact, in_child;
static thread_local bool spared;

/* Workers use it under the read lock, and it is destroyed with their caches full. */
static uma_zone_t brief_zone;
static smr_t
    brief_smr; /* It takes the slot of an earlier zone, and leaves its own to a later one. */
static uma_vcpu_t _Atomic loose_cpus[LOOSE_CPUS];
static pthread_rwlock_t brief_lock = PTHREAD_RWLOCK_INITIALIZER;

static struct stamp *
stamp(void *item, unsigned source, size_t bytes, uint64_t value)
{
	struct stamp *head = item;

	REQUIRE(item != NULL || with_faults);
	if (item == NULL)
		return NULL;
	*head = (struct stamp){ source, (uint32_t)bytes, value };
	memcpy((char *)item + bytes - sizeof(value), &value, sizeof(value));
	return head;
}

static void
check_stamp(const struct stamp *item, uint64_t value)
{
	REQUIRE(item->value == value);
	REQUIRE(
	    memcmp((const char *)item + item->bytes - sizeof(value), &value, sizeof(value)) == 0);
}

static void
discard(struct stamp *item)
{
	if (item == NULL)
		return;
	check_stamp(item, (uintptr_t)item);
	item->value = GONE;
	if (item->source == FROM_MALLOC)
		uma_mfree(item);
	else
		uma_zfree(zones[item->source], item);
}

static int
count_ctor(void *item, int size, void *arg, int flags)
{
	(void)item, (void)size, (void)arg, (void)flags;
	tally(&constructed, 1);
	return 0;
}

static void
count_dtor(void *item, int size, void *arg)
{
	(void)size, (void)arg;
	((struct stamp *)item)->value = GONE;
	tally(&constructed, -1);
}

static int
count_init(void *item, int size, int flags)
{
	(void)item, (void)size, (void)flags;
	tally(&initialised, 1);
	return 0;
}

static void
count_fini(void *item, int size)
{
	(void)item, (void)size;
	tally(&initialised, -1);
}

/* A cache zone on top of another zone, so that a reclaim re-enters the allocator. */
static int
import_from(void *below, void **store, int count, int domain, int flags)
{
	(void)domain;
	return (int)uma_zalloc_batch(below, store, (size_t)count, flags);
}

static void
release_to(void *below, void **store, int count)
{
	uma_zfree_batch(below, store, (size_t)count);
}

static uma_zone_t
layer_on(uma_zone_t below)
{
	return uma_zcache_create(
	    "layered", 24, NULL, NULL, NULL, NULL, import_from, release_to, below, 0);
}

/* A packet's cluster lies behind its stamp. */
static void **
cluster_of(void *packet)
{
	return (void **)((struct stamp *)packet + 1);
}

static int
attach_cluster(void *packet, int size, int flags)
{
	(void)size;
	return (*cluster_of(packet) = uma_zalloc(zones[ZONE_CLUSTERS], flags)) == NULL;
}

static void
detach_cluster(void *packet, int size)
{
	(void)size;
	uma_zfree(zones[ZONE_CLUSTERS], *cluster_of(packet));
}

static int
wait_flag(void)
{
	return with_faults ? M_NOWAIT : M_WAITOK;
}

static void
post(struct random *random)
{
	unsigned source = (unsigned)random_below(random, 2 * ZONE_NARROW);
	size_t bytes = sizeof(struct stamp);
	void *item;

	if (source < ZONE_NARROW) {
		item = uma_zalloc(zones[source], wait_flag());
	} else {
		source = FROM_MALLOC;
		bytes += 8 * random_below(random, (size_t)1 << random_below(random, 17));
		item = uma_malloc(bytes);
	}
	discard(atomic_exchange(&mailboxes[random_below(random, MAILBOXES)],
	    stamp(item, source, bytes, (uintptr_t)item)));
}

/* Holds many items at once, singly or as a batch. */
static void
churn(uma_zone_t zone, int flags, struct random *random)
{
	void *items[MOST_AT_ONCE];
	size_t count = 1 + random_below(random, MOST_AT_ONCE), got = 0;
	uint64_t value = random_next(random);

	if (value & 1)
		got = uma_zalloc_batch(zone, items, count, flags);
	while (got < count && (items[got] = uma_zalloc(zone, got == 0 ? flags : M_NOWAIT)) != NULL)
		got++;
	for (size_t i = 0; i < got; i++)
		stamp(items[i], 0, sizeof(struct stamp), value + i);
	if (value % 16 < 2)
		sched_yield();
	for (size_t i = 0; i < got; i++)
		check_stamp(items[i], value + i);
	if (value & 2)
		uma_zfree_batch(zone, items, got);
	for (size_t i = 0; !(value & 2) && i < got; i++)
		uma_zfree(zone, items[i]);
	tally(&operations, 2 * got);
}

/* There are fewer items than workers, so a missed wake-up ends in a hang. */
static void
hold_narrow(void)
{
	void *item = uma_zalloc(zones[ZONE_NARROW], wait_flag());

	if (item == NULL)
		return;
	REQUIRE(tally(&narrow_held, 1) < LIMIT);
	sched_yield();
	tally(&narrow_held, -1);
	uma_zfree(zones[ZONE_NARROW], item);
}

/* No thread takes more than its share of the limit, so stamp() may insist on each item. */
static void
use_chain(struct random *random)
{
	unsigned source = ZONE_CLUSTERS + (unsigned)random_below(random, 3);
	size_t count = 1 + random_below(random, CHAIN_SHARE);
	int flags = chain_is_exact && random_below(random, 2) ? M_NOWAIT : wait_flag();
	struct stamp *items[CHAIN_SHARE];

	for (size_t i = 0; i < count; i++) {
		void *item = uma_zalloc(zones[source], flags);

		items[i] = stamp(item, source, sizeof(struct stamp), (uintptr_t)item);
	}
	for (size_t i = 0; i < count; i++)
		discard(items[i]);
}

/* The poll must see a reader, whatever had the context's slot before. */
static void
read_briefly(void)
{
	spared = true;
	smr_enter(brief_smr);
	spared = false;
	REQUIRE(epoch_in_section(brief_smr) && vcpu_has_table(vcpu_current()));
	smr_exit(brief_smr);
}

static void
read_and_replace(struct random *random)
{
	smr_t smr = uma_zone_get_smr(zones[ZONE_SMR]);
	unsigned source = random_below(random, 4) == 0 ? ZONE_SMR_LIMITED : ZONE_SMR;
	void *fresh = uma_zalloc_smr(zones[source], wait_flag());
	struct stamp *old = atomic_exchange(&published[random_below(random, PUBLISHED)],
	    stamp(fresh, source, sizeof(struct stamp), (uintptr_t)fresh));

	if (old != NULL)
		uma_zfree_smr(zones[old->source], old);
	/* A reader that cannot get a virtual CPU aborts. */
	spared = true;
	smr_enter(smr);
	spared = false;
	const struct stamp *seen = atomic_load(&published[random_below(random, PUBLISHED)]);

	if (random_below(random, 16) == 0)
		sched_yield();
	if (seen != NULL)
		check_stamp(seen, (uintptr_t)seen);
	smr_exit(smr);
}

static void
grow_block(struct random *random)
{
	uint64_t value = random_next(random);
	struct stamp *block = stamp(uma_calloc(1, 64), FROM_MALLOC, 64, value);

	for (size_t bytes = 64; block != NULL && bytes < value % (2 * MIB);) {
		struct stamp *grown = uma_realloc(block, bytes *= 4);

		if (grown == NULL)
			break;
		check_stamp(grown, value);
		block = stamp(grown, FROM_MALLOC, bytes, value);
	}
	uma_mfree(block);
}

static void
work_here(struct random *random)
{
	size_t choice = random_below(random, 64);

	if (choice < 32) {
		post(random);
	} else if (choice < 36) {
		use_chain(random);
	} else if (choice < 48) {
		read_and_replace(random);
	} else if (choice < 52) {
		hold_narrow();
	} else if (choice < 56) {
		churn(zones[random_below(random, ZONE_NARROW)], wait_flag(), random);
	} else if (choice < 60) {
		churn(zones[choice % 2 ? ZONE_WIDE : ZONE_RESERVED], wait_flag(), random);
	} else if (choice < 61) {
		grow_block(random);
	} else {
		pthread_rwlock_rdlock(&brief_lock);
		read_briefly();
		churn(brief_zone, wait_flag(), random);
		pthread_rwlock_unlock(&brief_lock);
	}
	tally(&operations, 2);
}

/* Now and then on a virtual CPU that passes between threads with its caches full. */
static void
work(struct random *random)
{
	if (random_below(random, 8) != 0) {
		work_here(random);
		return;
	}
	uma_vcpu_t _Atomic *place = &loose_cpus[random_below(random, LOOSE_CPUS)];
	uma_vcpu_t cpu = atomic_exchange(place, NULL);

	if (cpu == NULL)
		cpu = uma_vcpu_create(0);
	uma_vcpu_bind(cpu);
	work_here(random);
	uma_vcpu_bind(NULL);
	uma_vcpu_destroy(atomic_exchange(place, cpu));
}

/* For the actors whose every step is dear: true once in `steps`, and they stay beside the rest. */
static bool
seldom(struct random *random, size_t steps)
{
	work(random);
	return random_below(random, steps) == 0;
}

static void
reclaim(struct random *random)
{
	int request = UMA_RECLAIM_DRAIN + (int)random_below(random, 3);

	if (!seldom(random, 16))
		return;
	switch (random_below(random, 6)) {
	case 0:
		uma_reclaim(request);
		break;
	case 1:
		uma_pressure_apply((enum uma_pressure)request);
		break;
	case 2:
		uma_snapshot_free(uma_snapshot_take());
		break;
	case 3:
		uma_zone_set_max(zones[ZONE_WIDE], WIDE_LIMIT * request);
		uma_reclaim_wakeup();
		break;
	default:
		uma_zone_reclaim(zones[random_below(random, ZONES)], UMA_RECLAIM_DRAIN_CPU);
	}
}

static uma_zone_t
make_brief_zone(struct random *random)
{
	bool callbacks = random_below(random, 2);

	spared = true;
	uma_zone_t zone = uma_zcreate("brief", 16 + random_below(random, 2000), NULL, NULL,
	    callbacks ? count_init : NULL, callbacks ? count_fini : NULL, UMA_ALIGN_PTR, 0);

	spared = false;
	tally(&zones_made, 1);
	return zone;
}

static void
replace_zone(struct random *random)
{
	struct uma_policy policy;

	if (!seldom(random, 32))
		return;
	uma_zone_t fresh = make_brief_zone(random), old = brief_zone;
	smr_t old_smr = brief_smr;

	pthread_rwlock_wrlock(&brief_lock);
	brief_zone = fresh;
	pthread_rwlock_unlock(&brief_lock);
	uma_zone_get_policy(old, &policy);
	policy.release_idle = !policy.release_idle;
	uma_zone_set_policy(old, &policy);
	uma_zdestroy(old);
	spared = true;
	smr_t fresh_smr = smr_create("brief", 0, 0);

	spared = false;
	pthread_rwlock_wrlock(&brief_lock);
	brief_smr = fresh_smr;
	pthread_rwlock_unlock(&brief_lock);
	smr_destroy(old_smr);
}

static void *
visit(void *random)
{
	for (size_t steps = random_below(random, 40); steps > 0; steps--)
		work(random);
	return NULL;
}

static void
spawn(struct random *random)
{
	if (!seldom(random, 32))
		return;
	join_thread(start_thread(visit, random));
	tally(&threads, 1);
}

/* Items that lost threads held stay charged, so nothing here may wait at a limit. */
[[noreturn]] static void
use_heap_in_child(struct random *random)
{
	prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
	alarm(CHILD_TIMEOUT_S);
	in_child = true;
	for (unsigned zone = 0; zone < ZONE_SMR; zone++)
		churn(zones[zone], M_NOWAIT, random);
	smr_synchronize(uma_zone_get_smr(zones[ZONE_SMR]));
	uma_zdestroy(make_brief_zone(random));
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	for (size_t i = 0; i < 100; i++)
		post(random);
	_exit(EXIT_SUCCESS);
}

static void
fork_child(struct random *random)
{
	int status;

	if (!seldom(random, 256) || IS_EMULATED())
		return;
	pid_t child = fork();

	if (child == 0)
		use_heap_in_child(random);
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	tally(&forks, 1);
}

static struct actor actors[WORKERS + 4] = { { .step = reclaim }, { .step = replace_zone },
	{ .step = spawn }, { .step = fork_child } };

static void *
act(void *arg)
{
	struct actor *actor = arg;

	for (;;) {
		pthread_barrier_wait(&barrier);
		if (burst_steps == 0)
			return NULL;
		for (size_t i = 0; i < burst_steps; i++)
			(actor->step != NULL ? actor->step : work)(&actor->random);
		pthread_barrier_wait(&barrier);
	}
}

/* A refused membarrier is outwaited, so that one fails less often. */
static bool
fail_some(enum os_call call)
{
	struct random turn = { tally(&fault_turn, 1) };

	/* A child that cannot count its threads may start a helper, which ThreadSanitizer forbids.
	 */
	if (in_child && call == OS_THREAD)
		return false;
	return !spared && random_below(&turn, call == OS_MEMBARRIER ? 256 : FAULT_ONE_IN) == 0;
}

void
storm_start(struct random *random, bool faults)
{
	struct uma_policy policy;

	scatter_vcpus();
	zones[ZONE_SMALL] = plain_zone("small", 24);
	zones[ZONE_CALLBACKS] = uma_zcreate(
	    "callbacks", 200, count_ctor, count_dtor, count_init, count_fini, UMA_ALIGN_PTR, 0);
	zones[ZONE_SECOND] =
	    uma_zsecond_create("second", NULL, NULL, count_init, count_fini, zones[ZONE_CALLBACKS]);
	zones[ZONE_LAYERED] = layer_on(zones[ZONE_SMALL]);
	zones[ZONE_CLUSTERS] = plain_zone("clusters", 128);
	uma_zone_set_max(zones[ZONE_CLUSTERS], CHAIN_LIMIT);
	zones[ZONE_PACKETS] = plain_zone("packets", 24);
	uma_zone_set_zinit(zones[ZONE_PACKETS], attach_cluster);
	uma_zone_set_zfini(zones[ZONE_PACKETS], detach_cluster);
	zones[ZONE_QUEUED] = layer_on(zones[ZONE_PACKETS]);
	zones[ZONE_NARROW] = plain_zone("narrow", 64);
	uma_zone_set_max(zones[ZONE_NARROW], LIMIT);
	zones[ZONE_WIDE] = plain_zone("wide", 64);
	uma_zone_set_max(zones[ZONE_WIDE], WIDE_LIMIT);
	zones[ZONE_RESERVED] = plain_zone("reserved", 512);
	REQUIRE(uma_zone_reserve_kva(zones[ZONE_RESERVED], WIDE_LIMIT));
	zones[ZONE_SMR] =
	    uma_zcreate("smr", 32, count_ctor, count_dtor, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR);
	zones[ZONE_SMR_LIMITED] =
	    uma_zsecond_create("smr limited", count_ctor, count_dtor, NULL, NULL, zones[ZONE_SMR]);
	uma_zone_set_max(zones[ZONE_SMR_LIMITED], 5 * PUBLISHED);
	brief_zone = make_brief_zone(random);
	brief_smr = smr_create("brief", 0, 0);
	uma_zone_get_policy(zones[ZONE_QUEUED], &policy);
	chain_is_exact = policy.release_idle;
	with_faults = faults;
	os_fault = faults ? fail_some : NULL;
	REQUIRE(pthread_barrier_init(&barrier, NULL, COUNT_OF(actors) + 1) == 0);
	for (struct actor *actor = actors; actor < actors + COUNT_OF(actors); actor++) {
		actor->random = random_split(random);
		actor->thread = start_thread(act, actor);
	}
}

void
storm_burst(size_t steps)
{
	burst_steps = max_size(steps, 1);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

struct storm_counts
storm_counts(void)
{
	struct uma_zone_stats narrow;

	uma_get_zone_stats(zones[ZONE_NARROW], &narrow);
	return (struct storm_counts){ operations, forks, threads, zones_made, narrow.sleeps };
}

size_t
storm_stop(void)
{
	size_t lasting_bytes = uma_zone_memory(zones[ZONE_RESERVED]);

	burst_steps = 0;
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < COUNT_OF(actors); i++)
		join_thread(actors[i].thread);
	pthread_barrier_destroy(&barrier);
	for (size_t i = 0; i < MAILBOXES; i++)
		discard(atomic_exchange(&mailboxes[i], NULL));
	for (size_t i = 0; i < PUBLISHED; i++) {
		struct stamp *item = atomic_exchange(&published[i], NULL);

		if (item != NULL)
			uma_zfree_smr(zones[item->source], item);
	}
	for (size_t i = 0; i < LOOSE_CPUS; i++)
		uma_vcpu_destroy(atomic_exchange(&loose_cpus[i], NULL));
	smr_destroy(brief_smr);
	uma_zdestroy(brief_zone);
	for (size_t zone = ZONES; zone-- > 0;) {
		REQUIRE(uma_zone_get_cur(zones[zone]) == 0);
		uma_zdestroy(zones[zone]);
	}
	REQUIRE(constructed == 0 && initialised == 0);
	return lasting_bytes;
}
