/*
 * stat_test.c: uma stat, stats_file and uma run --stats, as a shell starts them. Scripts see $UMA,
 * the builds of subject.c and minimal.c and the $PID of the process under test, and start in an
 * empty directory.
 */
#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <uma/malloc.h>
#include <unistd.h>

#include "cache/thread.h"
#include "known.h"
#include "namespaces.h"
#include "script.h"
#include "zone/zone.h"

#define STAT "\"$UMA\" stat "
#define RUN "\"$UMA\" run "
#define WITH_FILE "UMA_CONF=stats_file=$PWD/file \"$SHARED\" "
#define REDIS_KEYS 20000

/* The script writes it to out.json. */
static json_t *
document_from(const char *script)
{
	assert_child_ended(shell(script), 0, NULL);
	json_t *document = json_load_file("out.json", 0, NULL);

	assert_non_null(document);
	return document;
}

static json_t *
zones_in(json_t *document)
{
	return json_object_get(json_object_get(document, "memory-zone-statistics"), "zone");
}

static json_t *
zone_in(json_t *document, const char *name)
{
	json_t *zone;
	size_t i;

	json_array_foreach (zones_in(document), i, zone)
		if (strcmp(json_string_value(json_object_get(zone, "name")), name) == 0)
			return zone;
	return NULL;
}

static json_int_t
number(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void
the_heap_is_found_however_the_program_was_linked(NO_STATE)
{
	static const char *const scripts[] = { "exec \"$SHARED\" wait", "exec \"$BOTH\" wait",
		"exec " RUN "\"$SHARED\" wait",
		"cp \"$STRIPPED\" copy && exec ./copy run 'rm copy' wait" };

	for (size_t i = 0; i < LENGTH(scripts); i++) {
		start_script(scripts[i]);
		assert_prints(STAT "$PID", KNOWN_ROW);
	}
}

static void
each_view_has_its_option(NO_STATE)
{
	start_script("exec \"$SHARED\" wait");
	assert_prints(STAT "$PID", "\nfree in the pool ");
	assert_prints(STAT "-m $PID", " known   2K   23K   2K 16,128\n");
	assert_prints(STAT "$PID -v | grep -A 1 '\"demo\"'", "uz_allocs = 1000;");
}

static void
json_has_freebsds_keys_and_the_names_as_they_are(NO_STATE)
{
	json_int_t size, limit, used, free_items, requests, other, rsize, bytes, first, second;

	start_script("exec \"$SHARED\" wait");
	json_t *document = document_from(STAT "--json -mv $PID >out.json");

	assert_int_equal(json_unpack(zone_in(document, "demo"),
			     "{sI sI sI sI sI sI sI sI s{sI} s[{sI}] s[{sI}]}", "size", &size,
			     "limit", &limit, "used", &used, "free", &free_items, "requests",
			     &requests, "fail", &other, "sleep", &other, "xdomain", &other, "keg",
			     "rsize", &rsize, "domain", "wss", &other, "cache", "allocs", &other),
	    0);
	assert_true(size == 64 && rsize == 64 && limit == 0 && used == 700 && requests == 1000);
	assert_true(free_items >= 300);
	assert_non_null(zone_in(document, "a\"\033[2J\n\xc2\x9b?\xc3\xa9"));
	assert_int_equal(json_unpack(document, "{s{s[{sI sI sI s[II!]}!]}}", "malloc-statistics",
			     "memory", "in-use", &used, "memory-use", &bytes, "requests", &requests,
			     "size", &first, &second),
	    0);
	assert_true(
	    used == 1500 && bytes == 24000 && requests == 1501 && first == 16 && second == 128);
	json_decref(document);
}

static void
a_stopped_process_is_read_and_stays_stopped(NO_STATE)
{
	start_script("exec \"$SHARED\" wait");
	kill(subject, SIGSTOP);
	assert_int_equal(waitpid(subject, NULL, WUNTRACED), subject);
	assert_prints(STAT "$PID", KNOWN_ROW);
	assert_prints("cat /proc/$PID/status", "State:\tT");
}

static void
hang_holding_locks(void *unused)
{
	uma_zone_t zone = known_heap();

	lock_acquire(&slots.lock, LOCK_SLOTS);
	lock_acquire(&thread_bound()->lock, LOCK_VCPU);
	lock_acquire(&zone->first_shard.shard.lock, LOCK_ZONE);
	say_ready_and_wait(unused);
}

static void
a_process_that_hangs_inside_the_allocator_is_read(NO_STATE)
{
	assert_true(start(hang_holding_locks, NULL));
	assert_prints(STAT "$PID", KNOWN_ROW);
}

static void *
outlive(void *main_thread)
{
	REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
	return say_ready_and_wait(NULL);
}

static void
leave_a_thread_behind(void *unused)
{
	static pthread_t main_thread, thread;

	known_heap();
	main_thread = pthread_self();
	REQUIRE(pthread_create(&thread, NULL, outlive, &main_thread) == 0);
	pthread_exit(unused);
}

static void
a_process_whose_main_thread_has_left_is_read(NO_STATE)
{
	assert_true(start(leave_a_thread_behind, NULL));
	assert_prints(STAT "$PID", KNOWN_ROW);
}

/* The process to read is its child, which is number 1 in a root with no files. */
static void
enter_namespaces(void *unused)
{
	if (!become_first_in_namespaces())
		return;
	known_heap();
	say_ready_and_wait(unused);
}

static void
a_process_in_other_namespaces_is_read(NO_STATE)
{
	if (!start(enter_namespaces, NULL))
		skip();
	assert_prints(STAT "$(cat /proc/$PID/task/$PID/children)", KNOWN_ROW);
}

static void
allocate_for_ever(void *unused)
{
	uma_zone_t zone = known_heap();

	(void)unused;
	uma_zalloc(uma_zcreate("big", MIB, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0), M_WAITOK);
	say_ready();
	for (;; usleep(1000))
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
}

static void
watch_shows_rates_largest_first(NO_STATE)
{
	assert_true(start(allocate_for_ever, NULL));
	/* In the second frame. The subject makes under 1000 requests a second. */
	assert_prints(STAT "--watch=0.3s $PID | awk '/ ITEM$/ { frames++ }"
			   "frames == 2 && / (demo|big|second)$/ {"
			   "print $8, ($5 > 0 && $5 < 1100 && $6 > 0); if (++rows == 3) exit }'",
	    "big 0\ndemo 1\nsecond 0\n");
	assert_prints(
	    STAT "-m -w0.01 $PID | grep -m 2 known$ | tr -s ' '", "23K 0 0 1500 0 0 0 known");
	assert_prints(STAT "--json -w0.01 $PID | head -n 3 | grep -c '^{.*}$'", "3\n");
}

static void
hold_a_per_cpu_item(void *unused)
{
	uma_zalloc_pcpu(pcpu_zone_64, M_WAITOK);
	say_ready_and_wait(unused);
}

static void
watch_counts_every_copy_of_a_per_cpu_item(NO_STATE)
{
	assert_true(start(hold_a_per_cpu_item, NULL));
	assert_prints(STAT "-w0.01 $PID | awk '/^in use/ { all = $4 }"
			   "/ pcpu-64$/ { print ($1 == all); exit }'",
	    "1\n");
}

static void
watch_ends_with_the_process(NO_STATE)
{
	start_script("exec \"$SHARED\" wait");
	assert_child_ended(
	    shell(STAT "-w0.01 $PID | { read -r line; kill $PID; cat; }"), 0, "has ended");
}

static void *
free_block(void *block)
{
	uma_mfree(block);
	return NULL;
}

static void
hold_large_blocks(void *unused)
{
	pthread_t thread;

	for (size_t i = 0; i < 10; i++)
		REQUIRE(uma_malloc(384 * KIB) != NULL);
	REQUIRE(pthread_create(&thread, NULL, free_block, uma_malloc(512 * KIB)) == 0 &&
	    pthread_join(thread, NULL) == 0);
	REQUIRE(uma_realloc(uma_malloc(16 * MIB), 3 * MIB) != NULL);
	/* The second is in the way, so the first moves, and shrinks as it goes. */
	void *first = uma_malloc(32 * MIB);

	REQUIRE(uma_malloc(32 * MIB) != NULL && uma_realloc(first, 100 * MIB) != NULL);
	say_ready_and_wait(unused);
}

static void
large_blocks_have_rows_by_size(NO_STATE)
{
	json_int_t up_to, used, bytes, requests;

	assert_true(start(hold_large_blocks, NULL));
	assert_prints(STAT "$PID | awk -F '[:, ]+' '/^large-/ { printf \"%s %s %s;\", $1, $4, $6 }"
			   "END { print \"end\" }'",
	    "large-512K 10 11;large-4M 1 1;large-16M 0 1;large-32M 1 2;large-128M 1 1;end");
	assert_prints(STAT "$PID", "large-512K:          393216,      0,      10,");
	json_t *document = document_from(STAT "--json $PID >out.json");

	assert_int_equal(json_unpack(document, "{s[{sI sI sI sI}]}", "large-blocks", "up-to",
			     &up_to, "used", &used, "bytes", &bytes, "requests", &requests),
	    0);
	assert_true(up_to == 512 * KIB && used == 10 && bytes == 3840 * KIB && requests == 11);
	json_decref(document);
	assert_prints(
	    WITH_FILE "grow; " STAT "file", "large-1M:           1048576,      0,      64,");
}

static void
leak_large_blocks(void *unused)
{
	(void)unused;
	uma_zalloc(uma_zcreate("a name that is much too long for any column, and then some", 64,
		       NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0),
	    M_WAITOK);
	for (size_t i = 0; uma_malloc(400000) != NULL; usleep(2000))
		if (++i == 20)
			say_ready();
}

static void
watch_leads_with_a_leak_of_large_blocks(NO_STATE)
{
	assert_true(start(leak_large_blocks, NULL));
	assert_prints(STAT "-w0.2 $PID | awk '/ ITEM$/ && ++frames == 2 { getline;"
			   "print $8, $2 ~ /^[+][0-9]+[KM]$/, ($5 > 0 && $5 <= 600), $6; exit }'",
	    "large-512K 1 1 0\n");
}

static void
a_long_name_moves_no_column(NO_STATE)
{
	assert_true(start(leak_large_blocks, NULL));
	assert_prints(
	    STAT "$PID | awk '/:/ { print index($0, \" 0,\") }' | sort -u | wc -l", "1\n");
	assert_prints(STAT "-w0.01 $PID | awk '/ ITEM$/ { at = index($0, \"ITEM\") }"
			   "/a name/ { print index($0, \"a name\") == at; exit }'",
	    "1\n");
}

static void
fill_memory(void *source)
{
	const size_t bytes = 48 * MIB;
	const int sharing = strcmp(source, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;

	known_heap();
	memset(strcmp(source, "heap") == 0
		? uma_malloc(bytes)
		: mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0),
	    1, bytes);
	say_ready_and_wait(NULL);
}

static void
the_summary_has_the_kernels_figure_and_says_whose_the_memory_is(NO_STATE)
{
	assert_true(start(fill_memory, "heap"));
	assert_prints(
	    "{ " STAT "$PID; cat /proc/$PID/status; } | awk '/not libuma/ { print }"
	    "/^kernel.s RSS/ { ours = $3 } /^VmRSS/ { print \"same\", ours == $2 * 1024 }' | head -n 1",
	    "same 1\n");
	assert_true(start(fill_memory, "private"));
	assert_prints(STAT "$PID", "most of the memory is not libuma's");
	assert_prints(STAT "$PID", "M is another allocator's");
	assert_true(start(fill_memory, "shared"));
	assert_prints(STAT "$PID", "M is shared memory");
	assert_prints(WITH_FILE "; " STAT "file", "\nkernel's RSS ");
	assert_refused(RUN "--stats \"$SHARED\"", 0, "\nkernel's RSS ");
}

static void
several_are_summed_and_each_counts_once(NO_STATE)
{
	start_script("exec \"$SHARED\" grow wait");
	assert_prints(WITH_FILE "grow more; " STAT "-zm $PID file 0$PID ./file >sum; cat sum",
	    "demo:                    64,      0,    1401,");
	assert_prints("cat sum", "large-1M:           1048576,      0,     128,");
	assert_prints("cat sum", " known   3K   47K   3K 16,128\n");
	assert_prints("cat sum", "sum of 2 processes; 1 had exited;");
	assert_prints("for all in $PID file \"$PID file\"; do " STAT "$all; done |"
		      "awk '/^in use/ { use[n++] = $3 } END { print use[0] + use[1] == use[2] }'",
	    "1\n");
	assert_prints(STAT "-j $PID file | grep -c \"^{.pids.: .$PID, \"", "1\n");
	assert_prints(STAT "-m \"$SAVED/0.1.1.stats\" file", "8 16384,20480,28672,40960,114688,");
	const struct child *child = shell(STAT "2147483647 $$ $PID");

	assert_child_ended(child, 0, "there is no process 2147483647");
	assert_child_ended(child, 0, "does not use libuma");
	assert_non_null(strstr(child->out, "sum of 1 process\n"));
	assert_refused(STAT "2147483647 2147483646", 1, "there is no process 2147483646");
	assert_refused(STAT "-v $PID file", 125, "-v shows one process");
}

static void
watch_goes_on_when_one_of_several_ends(NO_STATE)
{
	assert_true(start(allocate_for_ever, NULL));
	const struct child *child =
	    shell("mkfifo up; \"$SHARED\" wait >up & read -r line <up; " STAT "-w0.1 $! $PID | { "
		  "read -r line; kill $!; awk '/ demo$/ { row = $4 \" \" ($5 > 0 && $5 < 1100) }"
		  "/^sum of 1/ { print row; exit }'; }");

	assert_child_ended(child, 0, "has ended");
	assert_true(strcmp(child->out, "700 1\n") == 0 || strcmp(child->out, "701 1\n") == 0);
}

static void
hold_zones_of_one_name(void *unused)
{
	static const char *const names[] = { "twin\\\n", "twin\\\t" };

	known_heap();
	for (size_t i = 0; i < LENGTH(names); i++)
		uma_zalloc(
		    uma_zcreate(names[i], 32, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0), M_WAITOK);
	say_ready_and_wait(unused);
}

static void
prometheus_gets_each_series_once_and_names_as_text(NO_STATE)
{
	assert_true(start(hold_zones_of_one_name, NULL));
	assert_prints(WITH_FILE "grow; " STAT
				"--prometheus $PID file >text; grep file text | grep demo",
	    "uma_zone_used_items{process=\"file\",zone=\"demo\",size=\"64\"} 700\n");
	assert_prints(
	    "grep ^uma_large text", "_bytes{process=\"file\",up_to=\"1048576\"} 67108864\n");
	assert_prints("grep ^uma_type_used text", "type=\"known\"} 24000\n");
	assert_prints("grep ^uma_zone_used_items text", "zone=\"twin\\\\?\",size=\"32\"} 2\n");
	assert_prints("grep ^uma_zone_used_items text", "zone=\"a\\\"?[2J????\xc3\xa9\"");
	assert_prints("grep TYPE text", "# TYPE uma_zone_requests_total counter\n");
	assert_prints("echo twice: $(sed 's/ [0-9]*$//' text | sort | uniq -d).", "twice: .");
	assert_prints(
	    "echo apart: $(grep -v '^#' text | cut -d{ -f1 | uniq | sort | uniq -d).", "apart: .");
	assert_refused(STAT "--prometheus --watch $PID", 125, "--prometheus goes only with");
}

static void
promtool_accepts_the_text(NO_STATE)
{
	if (shell("command -v promtool")->status != 0)
		skip();
	assert_true(start(hold_zones_of_one_name, NULL));
	assert_prints(WITH_FILE "grow; " STAT "-p $PID file \"$SAVED\"/*.stats >text &&"
				"promtool check metrics <text && echo good",
	    "good");
}

static void
each_failure_says_what_to_do(NO_STATE)
{
	assert_refused(STAT "2147483647", 1, "there is no process 2147483647");
	assert_refused(STAT "99999999999999999999999", 1, "there is no process");
	assert_refused(STAT "0", 1, "there is no process 0");
	start_script("echo; exec sleep 60");
	assert_refused(STAT "$PID", 1, "does not use libuma; start it with 'uma run'");
	assert_true(start(claim_another_version, NULL));
	assert_refused(STAT "$PID", 1, "another build of libuma, version 9.9?, and this is uma");
	kill(subject, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)subject, &(siginfo_t){}, WEXITED | WNOWAIT), 0);
	assert_refused(STAT "$PID", 1, "it has ended");
	assert_true(start(refuse_debuggers, NULL));
	assert_child_ended(
	    child_run(become_script_without_rights, STAT "$PID"), 1, "stats_file=PATH");
	assert_refused(STAT "redis", 1, "'redis' is neither a process id nor a file");
	assert_refused("mkfifo pipe; " STAT "pipe", 1, "is not a snapshot");
	assert_refused(STAT "\"$UMA\"", 1, "is not a snapshot");
	assert_refused(WITH_FILE "; truncate -s -1 file; " STAT "file", 1, "damaged or cut short");
	assert_refused(STAT, 125, "give one process id or file");
	assert_refused(STAT "--watch 2 1", 125, "--watch=SECONDS");
	assert_refused(STAT "--watch=nan 1", 125, "--watch takes");
}

static void
stats_file_follows_ticks_growth_and_exit(NO_STATE)
{
	assert_prints(WITH_FILE "tick more die; " STAT "file", KNOWN_ROW);
	assert_prints(
	    WITH_FILE "grow die; " STAT "file | awk '/^in use/ { print ($3 > 50e6) }'", "1\n");
	assert_prints(WITH_FILE "; " STAT "file", KNOWN_ROW);
	assert_prints(STAT "--watch file", "as it exited");
	assert_prints("echo *", "file\n");
}

/* Beside each is what the version that wrote it showed, but for the line with its age. */
static void
stored_stats_files_show_what_they_always_did(NO_STATE)
{
	assert_prints("for name in 0.1.1 format-2 format-2-large; do file=\"$SAVED/$name\";" STAT
		      "-zmv \"$file.stats\" | sed '$d' | cmp - \"$file.txt\" &&" STAT
		      "-zmvj \"$file.stats\" | cmp - \"$file.json\" && echo $name; done",
	    "0.1.1\nformat-2\nformat-2-large\n");
	assert_refused(
	    "head -c -8 \"$SAVED/0.1.1.stats\" >file; " STAT "file", 1, "damaged or cut short");
	assert_refused("sed 's/0[.]1[.]1/9.9.9/' \"$SAVED/0.1.1.stats\" >file; " STAT "file", 1,
	    "version 9.9.9");
}

static void
stats_file_costs_no_thread_and_no_descriptor(NO_STATE)
{
	start_script("UMA_CONF=stats_file=file exec \"$SHARED\" grow wait");
	assert_prints("cat /proc/$PID/status", "Threads:\t1\n");
	assert_prints("ls -l /proc/$PID/fd | grep -c \"$PWD\" || true", "0\n");
}

static void
stats_file_is_replaced_whole(NO_STATE)
{
	assert_prints(WITH_FILE "tick run 'ln file old' more tick die; " STAT "old", KNOWN_ROW);
	assert_prints(STAT "file", "demo:                    64,      0,     701,");
}

static void
children_leave_the_stats_file_alone(NO_STATE)
{
	assert_prints(WITH_FILE "tick fork more tick; " STAT "file", KNOWN_ROW);
	assert_prints(WITH_FILE "tick run '\"$SHARED\" more' die; " STAT "file", KNOWN_ROW);
	assert_prints("mkdir sub; " RUN "-c stats_file=file \"$SHARED\" run 'cd sub; \"$SHARED\"';"
		      "echo * sub/*",
	    "file sub sub/*\n");
}

#define NO_LOCKS "export LD_PRELOAD=\"$LOCKLESS\"; "

static void
files_in_use_are_safe_where_a_mapping_keeps_no_lock(NO_STATE)
{
	assert_prints(
	    NO_LOCKS WITH_FILE "tick run '\"$SHARED\" more' die; " STAT "file", KNOWN_ROW);
	assert_prints(NO_LOCKS WITH_FILE "more; " STAT "file",
	    "demo:                    64,      0,     701,");
	assert_refused(NO_LOCKS RUN "--record trace sh -c '" RUN "--record trace true; exit'", 125,
	    "another process is using it");
	/* The shell lives on, but it has become a program that has no such file. */
	assert_prints(NO_LOCKS RUN "--record trace env -u UMA_RECORD sh -c '" RUN
				   "--record trace true && echo done'",
	    "done");
}

static void
run_refuses_a_directory_that_a_setting_cannot_name(NO_STATE)
{
	static const char *const names[] = { "a,b", "a;debug=on", "a%p" };

	for (size_t i = 0; i < LENGTH(names); i++) {
		assert_int_equal(setenv("NAME", names[i], 1), 0);
		assert_refused("mkdir $NAME; cd $NAME; " RUN "-c stats_file=file true", 125,
		    "cannot name this directory");
	}
}

static void
a_process_keeps_its_stats_file_across_exec(NO_STATE)
{
	assert_prints(RUN "-c stats_file=file env \"$SHARED\"; " STAT "file", KNOWN_ROW);
}

static void
a_mark_in_the_path_gives_each_process_a_file(NO_STATE)
{
	assert_prints(
	    "UMA_CONF=stats_file=s.%p.uma \"$SHARED\" tick fork more; for file in s.*.uma; do " STAT
	    "$file; done | awk '/^demo/ { print $4 }' | sort",
	    "700,\n701,\n");
}

static void
stats_file_replaces_nothing_else_and_complains_once(NO_STATE)
{
	const struct child *child = shell("echo mine >file; " WITH_FILE "tick; cat file");

	assert_child_ended(child, 0, "something other than a snapshot");
	assert_string_equal(child->out, "mine\n");
	assert_string_equal(strchr(child->err, '\n'), "\n");
	assert_refused("UMA_CONF=stats_file=no/file \"$SHARED\"", 0, "no/file: No such file");
	assert_refused("ln -sf elsewhere file; " WITH_FILE, 0, "something other than a snapshot");
	/* It dies, since gcov would write at exit. */
	assert_refused("rm file; ulimit -f 1; " WITH_FILE "tick die", 0, "File too large");
}

static void
run_stats_reports_at_exit_even_with_stderr_closed(NO_STATE)
{
	assert_refused(RUN "--stats \"$SHARED\"", 0, KNOWN_ROW);
	assert_refused(RUN "--stats \"$SHARED\" close", 0, " known   2K ");
	assert_refused(RUN "--stats \"$SHARED\" fork", 0, NULL);
}

static void
become_script_with_stderr_unread(void *script)
{
	int ends[2];

	REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
	signal(SIGPIPE, SIG_DFL);
	become_script(script);
}

static void
run_stats_harms_neither_the_programs_files_nor_its_exit(NO_STATE)
{
	assert_prints(RUN "--stats \"$SHARED\" reopen; echo size $(wc -c <data)", "size 0\n");
	const struct child *child =
	    child_run(become_script_with_stderr_unread, RUN "--stats \"$SHARED\" say");

	assert_child_ended(child, 0, NULL);
	assert_string_equal(child->out, "buffered\n");
}

static void
static_links_keep_the_stats_file_and_the_report_at_exit(NO_STATE)
{
	const char *row = " 3072,      0,       1,";

	assert_prints("UMA_CONF=stats_file=zone \"$ZONE_ONLY\"; " STAT "zone", row);
	assert_prints("UMA_CONF=stats_file=malloc \"$MALLOC_ONLY\"; " STAT "malloc", row);
	assert_refused("UMA_CONF=stats_at_exit=on \"$ZONE_ONLY\"", 0, row);
	assert_refused(RUN "--stats \"$MALLOC_ONLY\"", 0, row);
}

static void
the_command_itself_ignores_the_settings(NO_STATE)
{
	assert_prints(
	    "UMA_CONF=stats_file=file,stats_at_exit=on,bad \"$UMA\" --version; echo *", "\n*\n");
}

static void
help_says_which_settings_are_for_start_up(NO_STATE)
{
	assert_prints("\"$UMA\" --help", "\n  stats_at_exit: on|off (at start-up only)\n");
	assert_prints("\"$UMA\" --help", "\n  huge_pages: on|off\n");
}

static void
glibcs_calls_show_the_same_heap(NO_STATE)
{
	assert_prints(RUN "\"$SHARED\" info 2>&1", KNOWN_ROW);
	assert_prints(RUN "\"$SHARED\" info 2>&1 | awk '/^in use  / { summary = $3 }"
			  "/^in use bytes/ { print ($5 == summary && $5 > 68000) }'",
	    "1\n");
	assert_prints(RUN "\"$SHARED\" info 2>&1", "\n  <size from=\"113\" to=\"128\" total=\"");
}

/* A value of 1000 bytes and its header fill most of 1 KiB. */
static void
a_redis_data_set_shows_in_its_zone(NO_STATE)
{
	if (shell("command -v redis-server && command -v redis-cli")->status != 0)
		skip();
	start_script("echo; exec " RUN "redis-server --port 0 --unixsocket socket --save '' >log");
	assert_prints("until redis-cli -s socket ping 2>/dev/null; do sleep 0.05; done", "PONG");
	json_t *empty = document_from(STAT "--json $PID >out.json");
	json_t *full = document_from(
	    "redis-cli -s socket eval \"for i = 1, 20000 do "
	    "redis.call('set', i, string.rep('x', 1000)) end\" 0 >/dev/null && "
	    "redis-cli -s socket script flush sync >/dev/null && " STAT "--json $PID >out.json");
	json_t *flushed = document_from(
	    "redis-cli -s socket flushall sync >/dev/null && " STAT "--json $PID >out.json");
	json_int_t before = number(zone_in(empty, "malloc-1024"), "used");

	assert_in_range(
	    number(zone_in(full, "malloc-1024"), "used") - before, REDIS_KEYS, REDIS_KEYS + 20);
	assert_in_range(number(json_object_get(full, "summary"), "in-use"), REDIS_KEYS * KIB,
	    REDIS_KEYS * KIB + 4 * MIB);
	assert_in_range(number(zone_in(flushed, "malloc-1024"), "used"), 0, before + 20);
	json_decref(empty);
	json_decref(full);
	json_decref(flushed);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		STAT_TEST(the_heap_is_found_however_the_program_was_linked),
		STAT_TEST(each_view_has_its_option),
		STAT_TEST(json_has_freebsds_keys_and_the_names_as_they_are),
		STAT_TEST(a_stopped_process_is_read_and_stays_stopped),
		STAT_TEST(a_process_that_hangs_inside_the_allocator_is_read),
		STAT_TEST(a_process_whose_main_thread_has_left_is_read),
		STAT_TEST(a_process_in_other_namespaces_is_read),
		STAT_TEST(watch_shows_rates_largest_first),
		STAT_TEST(watch_counts_every_copy_of_a_per_cpu_item),
		STAT_TEST(watch_ends_with_the_process),
		STAT_TEST(large_blocks_have_rows_by_size),
		STAT_TEST(watch_leads_with_a_leak_of_large_blocks),
		STAT_TEST(a_long_name_moves_no_column),
		STAT_TEST(the_summary_has_the_kernels_figure_and_says_whose_the_memory_is),
		STAT_TEST(several_are_summed_and_each_counts_once),
		STAT_TEST(watch_goes_on_when_one_of_several_ends),
		STAT_TEST(prometheus_gets_each_series_once_and_names_as_text),
		STAT_TEST(promtool_accepts_the_text),
		STAT_TEST(each_failure_says_what_to_do),
		STAT_TEST(stats_file_follows_ticks_growth_and_exit),
		STAT_TEST(stored_stats_files_show_what_they_always_did),
		STAT_TEST(stats_file_costs_no_thread_and_no_descriptor),
		STAT_TEST(stats_file_is_replaced_whole),
		STAT_TEST(children_leave_the_stats_file_alone),
		STAT_TEST(files_in_use_are_safe_where_a_mapping_keeps_no_lock),
		STAT_TEST(run_refuses_a_directory_that_a_setting_cannot_name),
		STAT_TEST(a_process_keeps_its_stats_file_across_exec),
		STAT_TEST(a_mark_in_the_path_gives_each_process_a_file),
		STAT_TEST(stats_file_replaces_nothing_else_and_complains_once),
		STAT_TEST(run_stats_reports_at_exit_even_with_stderr_closed),
		STAT_TEST(run_stats_harms_neither_the_programs_files_nor_its_exit),
		STAT_TEST(static_links_keep_the_stats_file_and_the_report_at_exit),
		STAT_TEST(the_command_itself_ignores_the_settings),
		STAT_TEST(help_says_which_settings_are_for_start_up),
		STAT_TEST(glibcs_calls_show_the_same_heap),
		STAT_TEST(a_redis_data_set_shows_in_its_zone),
	};

	setenv("LC_ALL", "C", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
