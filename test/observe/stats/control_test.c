/*
 * control_test.c: uma set and uma trim, on processes that are doing their best not to notice.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <uma/malloc.h>

#include "conf/conf.h"
#include "namespaces.h"
#include "observe/mailbox.h"
#include "reclaim/reclaim.h"
#include "script.h"

#define SET "\"$UMA\" set $PID "
#define TRIM "\"$UMA\" trim $PID "
#define LIMIT "\"$UMA\" stat $PID | grep -o 'limit [^;]*;'"
#define AWAIT_LIMIT(limit) "until " LIMIT " | grep " limit "; do sleep 0.01; done"
#define BLOCKS 20000

/* What the subject tells the test. */
static struct shared {
	_Atomic bool wrong;
	_Atomic unsigned finis;
} *shared;

static void
spin_on_malloc(void *unused)
{
	(void)unused;
	uma_mfree(uma_malloc(100));
	for (say_ready();;)
		uma_mfree(uma_malloc(100));
}

static void
spin_on_a_zone(void *limited)
{
	uma_zone_t zone = uma_zcreate("spun", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);

	if (limited != NULL)
		uma_zone_set_max(zone, 100000);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	for (say_ready();;)
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
}

static void
assert_takes_a_limit(void)
{
	assert_prints(SET "memory_limit=512M && " LIMIT, "applied memory_limit=512M\nlimit 512M;");
}

static void
a_lone_thread_on_the_fast_path_takes_a_setting(NO_STATE)
{
	assert_true(start(spin_on_malloc, NULL));
	assert_takes_a_limit();
	assert_prints(SET "'Memory-Limit' = 1 GiB huge_pages=off && " LIMIT, "limit 1024M;");
	assert_true(start(spin_on_a_zone, NULL));
	assert_takes_a_limit();
	assert_true(start(spin_on_a_zone, "limited"));
	assert_takes_a_limit();
	start_script("exec \"$BOTH\" spin");
	assert_takes_a_limit();
	start_script("exec \"$STRIPPED\" spin");
	assert_takes_a_limit();
}

/* Any stop of this thread would end the wait. */
static void *
wait_for_nothing(void *unused)
{
	uma_mfree(uma_malloc(100));
	epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1);
	shared->wrong = true;
	pause();
	return unused;
}

static void
sleep_beside_a_helper(void *unused)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, wait_for_nothing, NULL) == 0);
	while (!helper_is_running())
		uma_mfree(uma_malloc(MIB));
	usleep(50000);
	say_ready();
	wait_for_nothing(unused);
}

/* Its next tick is two seconds off, which is longer than the command waits. */
static void
a_sleeping_helper_is_woken_and_no_other_thread(NO_STATE)
{
	assert_true(start(sleep_beside_a_helper, NULL));
	assert_takes_a_limit();
	assert_prints(TRIM, "applied the trim");
	assert_prints("cat /proc/$PID/task/*/status | grep TracerPid | sort -u", "TracerPid:\t0\n");
	assert_false(shared->wrong);
}

static void
stop(void)
{
	kill(subject, SIGSTOP);
	assert_int_equal(waitpid(subject, NULL, WUNTRACED), subject);
}

static void
a_stopped_process_takes_its_orders_in_turn_once_continued(NO_STATE)
{
	child_body *const bodies[] = { spin_on_malloc, sleep_beside_a_helper };

	for (size_t i = 0; i < LENGTH(bodies); i++) {
		assert_true(start(bodies[i], NULL));
		stop();
		assert_prints(SET "memory_limit=100M", "waits until the process is continued");
		assert_prints(SET "memory_limit=200M && " LIMIT, "limit none;");
		assert_prints("cat /proc/$PID/task/*/status | grep State | uniq | wc -l", "1\n");
		kill(subject, SIGCONT);
		assert_prints(AWAIT_LIMIT("200M"), "limit 200M;");
	}
}

static void
a_full_ring_is_refused_and_loses_nothing(NO_STATE)
{
	assert_true(start(spin_on_malloc, NULL));
	stop();
	assert_prints(
	    "for i in 1 2 3 4 5 6 7 8; do " SET "memory_limit=${i}00M; done", "800M waits");
	assert_refused(TRIM, 1, "8 orders waiting");
	kill(subject, SIGCONT);
	assert_prints(AWAIT_LIMIT("800M"), "limit 800M;");
}

static void
free_on_a_signal(void *unused)
{
	void *block = uma_malloc(100);
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	uma_mfree(uma_malloc(100));
	say_ready();
	sigwait(&set, &(int){ 0 });
	uma_mfree(block);
	pause();
	(void)unused;
}

static void
a_lone_sleeper_takes_it_at_its_next_free(NO_STATE)
{
	assert_true(start(free_on_a_signal, NULL));
	assert_prints(SET "memory_limit=512M && " LIMIT, "the process's next call\nlimit none;");
	kill(subject, SIGUSR1);
	assert_prints(AWAIT_LIMIT("512M"), "limit 512M;");
}

static void
count_fini(void *item, int size)
{
	(void)item, (void)size;
	shared->finis++;
}

static void
spin_beside_free_memory(void *unused)
{
	static void *blocks[BLOCKS];
	uma_zone_t zone = uma_zcreate("called", 64, NULL, NULL, NULL, count_fini, UMA_ALIGN_PTR, 0);

	REQUIRE(uma_conf_set("hold_free=1G", NULL) == 0);
	uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = memset(uma_malloc(1000), 1, 1000);
	for (size_t i = 0; i < BLOCKS; i++)
		uma_mfree(blocks[i]);
	spin_on_malloc(unused);
}

static void
a_trim_gives_memory_back_and_runs_no_callback_inside_malloc(NO_STATE)
{
	assert_true(start(spin_beside_free_memory, NULL));
	assert_prints("rss() { awk '/^RssAnon/ { print $2 }' /proc/$PID/status; };"
		      "before=$(rss); " TRIM "| grep -c 'applied the trim; .* from 2[0-9]M to' &&"
		      "echo $((before - $(rss) > 17000))",
	    "1\n1\n");
	assert_int_equal(shared->finis, 0);
}

/* Each block holds its number, so one that was handed out twice shows. */
static void
churn_and_check(void *unused)
{
	static size_t *blocks[512];

	(void)unused;
	say_ready();
	for (uint64_t turn = 0;; turn++) {
		const size_t i = scramble(turn) % LENGTH(blocks);

		shared->wrong |= blocks[i] != NULL && *blocks[i] != i;
		uma_mfree(blocks[i]);
		*(blocks[i] = uma_malloc(8 + scramble(~turn) % 300)) = i;
	}
}

static uint64_t
read_subject(const void *address)
{
	uint64_t word = 0;

	assert_int_equal(process_vm_readv(subject, &(struct iovec){ &word, sizeof(word) }, 1,
			     &(struct iovec){ (void *)address, sizeof(word) }, 1, 0),
	    sizeof(word));
	return word;
}

static void
commands_at_once_all_count(NO_STATE)
{
	shared->wrong = false;
	assert_true(start(churn_and_check, NULL));
	for (unsigned round = 1; round <= 5; round++) {
		char script[512];

		snprintf(script, sizeof(script),
		    "{ for key in memory_limit keep_free hold_free malloc_start_bytes; do " SET
		    "$key=%u00M & " TRIM "& done; wait; } | grep -c applied",
		    round);
		assert_prints(script, "8\n");
		assert_int_equal(read_subject(&conf.memory_limit), round * (100 * MIB));
		assert_int_equal(read_subject(&conf.keep_free), round * (100 * MIB));
		assert_int_equal(read_subject(&conf.hold_free), round * (100 * MIB));
		assert_int_equal(read_subject(&conf.heap.malloc_start_bytes), round * (100 * MIB));
	}
	assert_false(shared->wrong);
}

/* As if its author had been killed in the middle of the write. */
static void
spin_with_a_torn_order(void *unused)
{
	mailbox.orders[0] = (struct order){ .kind = ORDER_SET, .text = "keep_free=512M" };
	mailbox.orders[0].seal = order_seal(&mailbox.orders[0]);
	mailbox.orders[0].text[strlen("keep_free=5")] = '\0';
	spin_on_malloc(unused);
}

static void
a_torn_order_is_neither_taken_nor_in_the_way(NO_STATE)
{
	assert_true(start(spin_with_a_torn_order, NULL));
	assert_takes_a_limit();
	assert_int_equal(read_subject(&conf.keep_free), conf.keep_free);
}

static void
sleep_in_other_namespaces(void *unused)
{
	if (!become_first_in_namespaces())
		return;
	sleep_beside_a_helper(unused);
}

static void
a_process_in_other_namespaces_takes_a_setting(NO_STATE)
{
	if (!start(sleep_in_other_namespaces, NULL))
		skip();
	assert_prints("PID=$(cat /proc/$PID/task/$PID/children); " SET
		      "memory_limit=512M && " LIMIT,
	    "applied memory_limit=512M\nlimit 512M;");
}

static void
surprising_effects_get_a_warning(NO_STATE)
{
	start_script("exec \"$BOTH\" grow spin");
	assert_child_ended(
	    shell(SET "bucket_reuse=off"), 0, "only zones that are created from now");
	assert_child_ended(shell(SET "bucket_reuse=on"), 0, "only zones that are created from now");
	stop();
	assert_child_ended(shell(SET "memory_limit=8M"), 0, "has 64M in use");
}

static void
each_refusal_names_its_cause_and_changes_nothing(NO_STATE)
{
	assert_true(start(spin_on_malloc, NULL));
	assert_refused(SET "memory_limit=1G kep_free=1M", 125, "unknown key 'kep_free'");
	assert_refused(SET "memory_limit=1G,keep_free=lots", 125, "bad value 'lots'");
	assert_refused(SET "memory_limit=1G debug=on", 125, "debug can be set only at start-up");
	assert_refused(SET "background=off", 125, "or by the program itself");
	assert_refused(SET "$(yes memory_limit=1G | head -n 40)", 125, "up to 479 bytes");
	assert_refused(SET, 125, "KEY=VALUE");
	assert_refused("\"$UMA\" set keep_free=1M $PID", 125, "give a process id first");
	assert_refused(TRIM "$PID", 125, "give one process id");
	assert_int_equal(read_subject(&mailbox.orders[0].kind), 0);
	assert_refused("\"$UMA\" trim 2147483647", 1, "there is no process");
	assert_true(start(claim_another_version, NULL));
	assert_refused(TRIM, 1, "another build of libuma");
	assert_int_equal(read_subject(&mailbox.orders[0].kind), 0);
	start_script("echo; exec sleep 60");
	assert_refused(TRIM, 1, "does not use libuma");
	assert_true(start(refuse_debuggers, NULL));
	assert_child_ended(child_run(become_script_without_rights, TRIM), 1, "debugger's rights");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		STAT_TEST(a_lone_thread_on_the_fast_path_takes_a_setting),
		STAT_TEST(a_sleeping_helper_is_woken_and_no_other_thread),
		STAT_TEST(a_stopped_process_takes_its_orders_in_turn_once_continued),
		STAT_TEST(a_full_ring_is_refused_and_loses_nothing),
		STAT_TEST(a_lone_sleeper_takes_it_at_its_next_free),
		STAT_TEST(a_trim_gives_memory_back_and_runs_no_callback_inside_malloc),
		STAT_TEST(commands_at_once_all_count),
		STAT_TEST(a_torn_order_is_neither_taken_nor_in_the_way),
		STAT_TEST(a_process_in_other_namespaces_takes_a_setting),
		STAT_TEST(surprising_effects_get_a_warning),
		STAT_TEST(each_refusal_names_its_cause_and_changes_nothing),
	};

	shared =
	    mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	setenv("LC_ALL", "C", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
