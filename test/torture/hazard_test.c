/*
 * hazard_test.c: kinds of fault that other allocators have shipped, each in a fresh heap.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <uma/malloc.h>
#include <uma/smr.h>

#include "base/lock.h"
#include "support/mockfs.h"
#include "support/zone.h"
#include "zone/zone.h"

#define WAIT_MS 300
#define FEW_PAGES 150
#define NO_GROUP 65534

static sem_t ready, go_on;
static uma_zone_t zone;
static smr_t smr;

/* Returns the item that the sleeper waits for. */
static void *
start_sleeper(pthread_t *sleeper)
{
	zone = plain_zone("hazard", 64);
	uma_zone_set_max(zone, 1);
	void *item = allocate_one(zone);

	*sleeper = start_thread(allocate_one, zone);
	while (!uma_zone_exhausted(zone))
		usleep(1000);
	return item;
}

static void *
read_until_told(void *unused)
{
	uma_mfree(uma_malloc(100));
	smr_enter(smr);
	sem_post(&ready);
	sem_wait(&go_on);
	smr_exit(smr);
	return unused;
}

static pthread_t
start_reader(void)
{
	smr = smr_create("hazard", 0, 0);
	const pthread_t reader = start_thread(read_until_told, NULL);

	sem_wait(&ready);
	return reader;
}

static void
outlive_the_threads(void *item)
{
	smr_synchronize(smr);
	REQUIRE(!uma_zone_exhausted(zone));
	uma_zfree(zone, item);
	uma_zdestroy(zone);
	uma_reclaim(UMA_RECLAIM_DRAIN_CPU);
	REQUIRE(heap_now().threads == 1 && uma_size() == 0);
}

static void
a_forked_child_has_no_reader_sleeper_or_cache_of_a_lost_thread(void)
{
	pthread_t sleeper;

	pthread_detach(start_reader());
	assert_child_succeeds(outlive_the_threads, start_sleeper(&sleeper), NULL);
}

static void
await_waiter(const struct lock *lock)
{
	while (atomic_load(&lock->state) != LOCK_WAITED_FOR)
		usleep(1000);
}

static void *
hold_the_kegs_lock(void *unused)
{
	struct lock *lock = &zone->keg->domains[0].first->lock;

	(void)unused;
	lock_acquire(lock, LOCK_KEG);
	sem_post(&ready);
	await_waiter(lock);
	lock_release(lock);
	semaphore_take(&go_on, 1); /* To a child, a thread that had ended would be a leak. */
	return NULL;
}

static void
fork_waits_for_a_thread_that_holds_a_kegs_lock(void)
{
	skip_if(IS_EMULATED()); /* qemu can hang in a fork beside a running thread. */
	zone = plain_zone("locked", 64);
	sem_init(&ready, 0, 0);
	sem_init(&go_on, 0, 0);
	pthread_t holder = start_thread(hold_the_kegs_lock, NULL);

	semaphore_take(&ready, 1);
	if (child_fork())
		_exit(uma_zalloc(zone, M_NOWAIT) == NULL);
	assert_child_ended(child_wait(), EXIT_SUCCESS, NULL);
	sem_post(&go_on);
	join_thread(holder);
}

static long
page_faults(void)
{
	struct rusage usage;

	REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
	return usage.ru_minflt;
}

/* The zones' locks lie in hundreds of pages, and each that is written would be copied. */
static void
a_lone_threads_fork_writes_few_pages(void)
{
	skip_if(!os_never_threaded() || SANITIZER_HAS_SHADOW || IS_EMULATED());
	for (unsigned i = 0; i < 2000; i++)
		burst(plain_zone("one of many", 64), 1);
	long before = page_faults();

	if (child_fork())
		_exit(page_faults() < FEW_PAGES ? EXIT_SUCCESS : EXIT_FAILURE);
	assert_in_range(page_faults() - before, 0, FEW_PAGES);
	assert_child_ended(child_wait(), EXIT_SUCCESS, NULL);
}

static void
ignore(int signal)
{
	(void)signal;
}

static void
a_signal_does_not_end_a_sleep_at_a_limit(void)
{
	pthread_t sleeper;
	void *item = start_sleeper(&sleeper);

	REQUIRE(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL) == 0);
	for (int i = 0; i < 20; i++) {
		pthread_kill(sleeper, SIGUSR1);
		usleep(1000);
		REQUIRE(uma_zone_exhausted(zone));
	}
	uma_zfree(zone, item);
	REQUIRE(join_thread(sleeper) == item);
}

static void
require_asleep(pthread_t thread)
{
	struct timespec used;
	clockid_t clock;

	usleep(WAIT_MS * 1000);
	REQUIRE(pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &used) == 0);
	REQUIRE(used.tv_sec == 0 && used.tv_nsec < WAIT_MS / 4 * 1000000L);
}

static void *
take_lock(void *lock)
{
	lock_acquire(lock, LOCK_ZONE);
	lock_release(lock);
	return NULL;
}

static void *
synchronize(void *unused)
{
	smr_synchronize(smr);
	return unused;
}

/* Or a real-time thread would keep the one that it waits for off the processor. */
static void
a_thread_that_waits_for_a_lock_or_a_reader_sleeps(void)
{
	static struct lock lock;

	const pthread_t reader = start_reader();
	const smr_seq_t before = smr_current(smr);

	lock_acquire(&lock, LOCK_ZONE);
	pthread_t locker = start_thread(take_lock, &lock), writer = start_thread(synchronize, NULL);

	await_waiter(&lock);
	while (smr_current(smr) == before)
		usleep(1000);
	require_asleep(locker);
	require_asleep(writer);
	lock_release(&lock);
	sem_post(&go_on);
	join_thread(reader);
	join_thread(locker);
	join_thread(writer);
}

/* Growth and ticks both read the cgroup's files. */
static void
no_descriptor_stays_open_and_no_handler_is_set(void)
{
	size_t descriptors = count_entries("fd");
	struct sigaction before[SIGSYS + 1], after;

	for (int signal = 1; signal <= SIGSYS; signal++)
		sigaction(signal, NULL, &before[signal]);
	uma_mfree(uma_malloc(100 * MIB));
	uma_clock_step(60000);
	REQUIRE(count_entries("fd") == descriptors);
	for (int signal = 1; signal <= SIGSYS; signal++)
		REQUIRE(sigaction(signal, NULL, &after) == 0 &&
		    after.sa_handler == before[signal].sa_handler);
}

static size_t
count_mappings(void)
{
	FILE *maps = fopen(proc_self("maps"), "re");
	size_t lines = 0;

	REQUIRE(maps != NULL);
	for (int c; (c = getc(maps)) != EOF;)
		lines += c == '\n';
	fclose(maps);
	return lines;
}

static void
thousands_of_holes_cost_few_mappings(void)
{
	static void *blocks[4000];

	skip_if(SANITIZER_HAS_SHADOW);
	size_t before = count_mappings();

	for (size_t i = 0; i < LENGTH(blocks); i++)
		REQUIRE((blocks[i] = uma_malloc(260 * KIB)) != NULL);
	for (size_t i = 0; i < LENGTH(blocks); i += 2)
		uma_mfree(blocks[i]);
	uma_malloc_trim(0);
	REQUIRE(count_mappings() - before < 40);
}

/* Strict overcommit charges for it, and a core dump that goes down a pipe writes it out. */
static void
little_address_space_is_taken_early_or_kept_late(void)
{
	size_t before = address_space_bytes();

	uma_mfree(uma_malloc(1));
	REQUIRE(address_space_bytes() - before < 32 * MIB);
	void *block = uma_malloc(GIB);

	REQUIRE(block != NULL);
	uma_mfree(block);
	uma_malloc_trim(0);
	REQUIRE(address_space_bytes() - before < 128 * MIB);
}

/* The lock takes privilege, or a generous RLIMIT_MEMLOCK. */
static void
tables_stay_sparse_where_memory_is_locked_on_fault(void)
{
	skip_if(SANITIZER_HAS_SHADOW || IS_EMULATED());
	skip_if(mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0);
	size_t before = rss_bytes();

	for (size_t i = 0; i < 16; i++) {
		uma_vcpu_t cpu = uma_vcpu_create(0);

		skip_if(cpu == NULL);
		uma_vcpu_bind(cpu);
		uma_mfree(uma_malloc(100));
	}
	REQUIRE(rss_bytes() < before + 4 * MIB);
}

#define HANDED_AT_ONCE 1000
static void *handed[HANDED_AT_ONCE];

static void *
consume(void *unused)
{
	while (sem_wait(&go_on) == 0) {
		for (size_t i = 0; i < HANDED_AT_ONCE; i++)
			uma_mfree(handed[i]);
		sem_post(&ready);
	}
	return unused;
}

static void
what_a_consumer_frees_returns_to_the_producer(void)
{
	start_thread(consume, NULL);
	for (size_t round = 0; round < 300; round++) {
		for (size_t i = 0; i < HANDED_AT_ONCE; i++)
			handed[i] = uma_malloc(KIB);
		sem_post(&go_on);
		sem_wait(&ready);
	}
	REQUIRE(heap_now().peak_resident_bytes < 16 * MIB);
}

static void
more_virtual_cpus_than_real_ones_stay_in_bounds(void)
{
	long *counter = uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK | M_ZERO), sum = 0;
	const long cpus = 3L * uma_ncpus() + 1;

	for (long i = 0; i < cpus; i++) {
		uma_vcpu_bind(uma_vcpu_create(0));
		++*zpcpu_get(counter);
	}
	for (unsigned cpu = 0; cpu < uma_ncpus(); cpu++)
		sum += *zpcpu_get_cpu(counter, cpu);
	REQUIRE(sum == cpus);
}

static int
report_privileged_start(void)
{
	skip_if(getauxval(AT_SECURE) == 0);
	return heap_now().memory_limit != 0 || uma_ndomains() != 1;
}

/* The copy lies in a private directory, and its group can do nothing. */
static void
a_privileged_program_ignores_the_environment(void **state)
{
	char path[PATH_MAX];
	int self = open(proc_self("exe"), O_RDONLY | O_CLOEXEC);
	int copy = creat(mockfs_path(*state, "/privileged", path), S_IRWXU);

	assert_true(self >= 0 && copy >= 0 && sendfile(copy, self, NULL, GIB) > 0);
	bool made = fchown(copy, (uid_t)-1, NO_GROUP) == 0 &&
	    fchmod(copy, S_ISGID | S_IRWXU | S_IXGRP) == 0;

	close(self);
	close(copy);
	if (!made || access(path, X_OK) != 0)
		skip();
	assert_passed_or_skip(child_exec((const char *[]){ path, "privileged", NULL },
	    (const char *[]){
		"UMA_CONF=memory_limit=9M,bad", "HWLOC_SYNTHETIC=node:2 pu:1", NULL }));
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CHILD_TEST(a_forked_child_has_no_reader_sleeper_or_cache_of_a_lost_thread),
		CHILD_TEST(fork_waits_for_a_thread_that_holds_a_kegs_lock),
		CHILD_TEST(a_lone_threads_fork_writes_few_pages),
		CHILD_TEST(a_signal_does_not_end_a_sleep_at_a_limit),
		CHILD_TEST(a_thread_that_waits_for_a_lock_or_a_reader_sleeps),
		CHILD_TEST(no_descriptor_stays_open_and_no_handler_is_set),
		CHILD_TEST(thousands_of_holes_cost_few_mappings),
		CHILD_TEST(little_address_space_is_taken_early_or_kept_late),
		CHILD_TEST(what_a_consumer_frees_returns_to_the_producer),
		CHILD_TEST(tables_stay_sparse_where_memory_is_locked_on_fault),
		CHILD_TEST(more_virtual_cpus_than_real_ones_stay_in_bounds),
		MOCKFS_TEST(a_privileged_program_ignores_the_environment),
	};

	(void)argv;
	sem_init(&ready, 0, 0);
	sem_init(&go_on, 0, 0);
	return argc > 1 ? report_privileged_start() : cmocka_run_group_tests(tests, NULL, NULL);
}
