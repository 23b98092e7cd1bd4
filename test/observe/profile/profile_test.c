/*
 * profile_test.c: uma profile finds planted leaks, each within five standard errors.
 */
#include <math.h>

#include "observe/stats/script.h"

#define PROFILE "\"$UMA\" profile "
#define RUN(settings) "\"$UMA\" run --profile saved --conf sample_seed=1," settings " -- "
#define SAMPLING "UMA_CONF=profile=on,sample_seed=1 "
/* With no bound on the pace the odds are known, and so is the error. */
#define FINE "profile_pace=0,profile_interval=16K"
#define FINE_BYTES (16 * KIB)
#define DEFAULT_BYTES (512 * KIB)
#define AWAIT_END "until grep -qs END planted; do sleep 0.01; done; "
#define ERRORS 5

static void
assert_runs(const char *script)
{
	assert_child_ended(shell(script), 0, NULL);
}

enum place {
	INNERMOST, /* But for a zone or a type. */
	ANYWHERE
};

/* By the lines of the file "folded". */
static double
bytes_in(const char *function, enum place place)
{
	FILE *folded = fopen("folded", "r");
	static char line[64 * KIB];
	double sum = 0;

	assert_non_null(folded);
	while (fgets(line, sizeof(line), folded) != NULL) {
		char *bytes = strrchr(line, ' '), *frames = line;
		bool found = false;

		assert_non_null(bytes);
		*bytes = '\0';
		for (const char *frame; (frame = strsep(&frames, ";")) != NULL;) {
			if (strstr(frame, "uma_") != NULL || strcmp(frame, "malloc") == 0)
				fail_msg("%s is one of the allocator's frames", frame);
			if (frame[0] != '[')
				found =
				    strcmp(frame, function) == 0 || (found && place == ANYWHERE);
		}
		sum += found ? strtod(bytes + 1, NULL) : 0;
	}
	fclose(folded);
	return sum;
}

static void
assert_near(const char *function, double found, double planted, double error)
{
	if (fabs(found - planted) > ERRORS * error)
		fail_msg(
		    "%s has %.0f bytes, and not %.0f +/- %.0f", function, found, planted, error);
}

/* `script` prints folded stacks. Sampling at that interval errs by at most its mean with the bytes.
 */
static void
assert_leaks_found(const char *script, size_t interval_bytes, enum place place)
{
	char line[512], *function;
	size_t checked = 0;

	snprintf(line, sizeof(line), "set -e; %s >folded", script);
	assert_runs(line);
	FILE *planted = fopen("planted", "r");

	assert_non_null(planted);
	for (; fgets(line, sizeof(line), planted) != NULL; checked++) {
		const double bytes = strtod(line, &function);

		*strchrnul(++function, '\n') = '\0';
		assert_near(function, bytes_in(function, place), bytes,
		    sqrt(bytes * (double)interval_bytes));
	}
	fclose(planted);
	assert_true(checked > 1);
	assert_int_equal(unlink("planted"), 0);
}

static void
every_kind_of_leak_is_found_behind_temporaries(NO_STATE)
{
	assert_leaks_found(
	    RUN(FINE) "\"$LEAKY\" every_kind; " PROFILE "--folded saved", FINE_BYTES, INNERMOST);
	assert_prints("cat folded", ";leak_items;[zone widgets] ");
	assert_prints("cat folded", ";leak_typed;[malloc type temp] ");
}

static void
a_static_program_shows_none_of_the_allocator(NO_STATE)
{
	assert_leaks_found("UMA_PROFILE=saved UMA_CONF=profile=on,sample_seed=1," FINE
			   " \"$LEAKY_STATIC\" every_kind; " PROFILE "--folded saved.[0-9]*",
	    FINE_BYTES, INNERMOST);
}

static void
leaks_in_cxx_have_demangled_names(NO_STATE)
{
	if (getenv("LEAKY_CXX") == NULL)
		skip();
	assert_leaks_found(
	    RUN(FINE) "\"$LEAKY_CXX\"; " PROFILE "--folded saved", FINE_BYTES, INNERMOST);
}

static void
checks_and_the_profile_share_the_sampler(NO_STATE)
{
	/* The first has odds on both sides of the profile's. */
	assert_leaks_found(RUN(FINE ",debug=on,debug_sample=50") "\"$LEAKY\" plain; " PROFILE
								 "-f saved",
	    FINE_BYTES, INNERMOST);
	assert_leaks_found(
	    RUN(FINE ",debug=on") "\"$LEAKY\" plain; " PROFILE "-f saved", FINE_BYTES, INNERMOST);
}

static void
a_process_with_no_setting_is_profiled_once_asked(NO_STATE)
{
	char advice[64];

	start_script("exec \"$LEAKY\" plain late");
	snprintf(advice, sizeof(advice), "uma set %d profile=on\n", subject);
	assert_refused(PROFILE "$PID", 1, advice);
	assert_leaks_found("\"$UMA\" set $PID profile=on " FINE " >said; touch go; " AWAIT_END
			   "kill -STOP $PID; " PROFILE "--folded $PID",
	    FINE_BYTES, INNERMOST);
}

#define REDIS_CLI "redis-cli -e -s socket "

static void
a_redis_modules_leaks_are_found(NO_STATE)
{
	if (shell("command -v redis-server")->status != 0)
		skip();
	start_script("echo; exec \"$UMA\" run redis-server --port 0 --unixsocket socket --save '' "
		     "--loadmodule \"$MODULE\" >log");
	assert_leaks_found("until " REDIS_CLI "ping >said 2>&1; do sleep 0.01; done; "
			   "\"$UMA\" set $PID profile=on >said; " REDIS_CLI "leak >said; " PROFILE
			   "--folded $PID",
	    DEFAULT_BYTES, ANYWHERE);
}

/* By the error that the table gives. */
static void
assert_top_is_near(const char *function, double planted)
{
	const struct child *child = shell(PROFILE "--top 1 --depth 1 saved");
	char *top = strstr(child->out, "\n\n");

	assert_child_ended(child, 0, NULL);
	assert_non_null(top);
	assert_non_null(strstr(top, function));
	const double found = strtod(top, &top);

	assert_int_equal(strncmp(top, "M +/- ", 6), 0);
	double error = strtod(top + 6, &top);

	error /= *top == 'K' ? 1024 : 1;
	assert_true(error > 0 && error < found / 3);
	assert_near(
	    function, found * MIB, planted, (error + 1. / ERRORS) * MIB); /* It is rounded. */
}

/* Both runs meet the bound on the pace, and the second stays at it. */
static void
a_leak_is_found_among_too_many_temporaries_to_sample(NO_STATE)
{
	assert_runs(RUN("") "\"$LEAKY\" among_many");
	assert_top_is_near("leak_among_many", 200000. * KIB);
	assert_runs(RUN("profile_interval=4K") "\"$LEAKY\" among_many");
	assert_top_is_near("leak_among_many", 200000. * KIB);
}

static void
odd_stacks_are_walked_as_far_as_is_safe(NO_STATE)
{
	assert_leaks_found(
	    RUN("profile_pace=0,profile_interval=0") "\"$LEAKY\" odd_stacks; " PROFILE
						     "--folded saved",
	    0, INNERMOST);
#ifdef __x86_64__
	assert_prints("cat folded", "[generated or unloaded code];leak_under_generated ");
#endif
}

static void
too_many_stacks_and_samples_cost_only_detail(NO_STATE)
{
	assert_runs(RUN("profile_pace=0,profile_interval=0") "\"$LEAKY\" overflowing");
	assert_top_is_near("leak_tiny", 16 * MIB);
	assert_runs(PROFILE "--allocated --folded --depth 1 saved >folded");
	assert_true(bytes_in("branch", INNERMOST) == 100000 * 96);
	assert_runs("test $(grep -c '^#site' saved) -lt 60000");
}

static void
the_table_has_files_lines_and_inlined_calls(NO_STATE)
{
	start_script(SAMPLING "exec \"$LEAKY\" named wait");
	assert_prints(PROFILE "--top 1 $PID", " in 494 allocations\n    leak_large  ");
	assert_runs(
	    "line=$(grep -n 'line that the test looks for' \"$SOURCES/leaky.c\"); " PROFILE
	    "$PID | grep -A1 \"inlined_helper  .*/leaky.c:${line%%:*}$\" | grep -q leak_inl");
	assert_prints(PROFILE "$PID", "    [malloc type planted;?type]\n");
	assert_prints(
	    PROFILE "--folded $PID", ";leak_oddly_typed;[malloc type planted:?type] 4194304\n");
}

static void
growth_leaves_out_what_was_there(NO_STATE)
{
	start_script(SAMPLING "exec \"$LEAKY\" growing");
	assert_runs(PROFILE "--growth 0.2 --folded $PID >folded");
	assert_true(bytes_in("leak_for_ever", INNERMOST) > 0);
	assert_true(bytes_in("leak_large", INNERMOST) == 0);
	assert_prints(PROFILE "-g 0.2s $PID", " grew by about ");
}

static void
a_process_in_a_container_has_names(NO_STATE)
{
	if (shell("unshare --mount --pid --fork mount -t tmpfs none .")->status != 0)
		skip();
	start_script("mkdir root; " SAMPLING "exec unshare --mount --pid --kill-child sh -c '"
		     "mount -t tmpfs none root && cd root && cp \"$LEAKY_STATIC\" app && "
		     "pivot_root . . && exec ./app named wait'");
	assert_prints(
	    PROFILE "--folded $(cat /proc/$PID/task/$PID/children)", ";leak_large 202342400\n");
}

static void
another_build_lends_no_names(NO_STATE)
{
	assert_runs("cp \"$LEAKY\" app; " RUN("") "./app named; cp \"$UMA\" app");
	const struct child *child = shell(PROFILE "--folded saved");

	assert_child_ended(child, 0, "/app that ran is not here");
	assert_non_null(strstr(child->out, ";app+0x"));
	start_script("cp \"$LEAKY\" app; " SAMPLING "exec ./app named wait");
	assert_prints(
	    "rm app; cp \"$UMA\" app; " PROFILE "--folded $PID", ";leak_large 202342400\n");
}

static void
children_write_files_of_their_own(NO_STATE)
{
	assert_runs(RUN("") "bash -c '\"$LEAKY\" named; /bin/true; exit'");
	assert_prints(PROFILE "saved", "The program holds");
	assert_prints(
	    "for file in saved.*; do " PROFILE "-f $file; done", ";leak_large 202342400\n");
}

static void
the_first_format_stays_readable(NO_STATE)
{
	assert_runs(PROFILE "\"$SOURCES/saved/version-1.heap\" 2>said | "
			    "cmp - \"$SOURCES/saved/version-1.txt\"");
}

static void
pprof_reads_both_forms(NO_STATE)
{
	assert_runs(RUN("") "\"$LEAKY\" named; " PROFILE "--pprof heap.pb.gz saved");
	assert_runs("gzip -dc heap.pb.gz | grep -aq leak_large");
	if (shell("go tool -n pprof")->status != 0)
		skip();
	assert_prints("go tool pprof -top -unit=B heap.pb.gz | grep leak_large", "202342400B");
	assert_prints("go tool pprof -top -sample_index=inuse_objects -lines heap.pb.gz | "
		      "grep 'leak_large .*leaky.c:'",
	    " 494 ");
	assert_prints(
	    "go tool pprof -top -unit=B \"$LEAKY\" saved 2>said | grep leak_large", "202342400B");
}

static void
bad_input_is_refused_with_its_cause(NO_STATE)
{
	assert_refused(PROFILE, 125, "give one process id");
	assert_refused(PROFILE "--top 0 1", 125, "--top: '0'");
	assert_refused(PROFILE "--growth soon 1", 125, "--growth: 'soon'");
	assert_refused(PROFILE "missing", 1, "neither a process id nor a file");
	assert_refused(PROFILE ".", 1, "Is a directory");
	assert_refused(PROFILE "/dev/zero", 1, "not a profile");
	assert_refused("echo notes >saved; " RUN("") "true", 125, "will not write over");
	assert_prints("cat saved; rm saved", "notes");
	assert_refused("\"$UMA\" run --profile no/where true", 125, "No such file");
	assert_refused(RUN("") "sh -c 'kill -PIPE $$'; " PROFILE "saved", 1, "is empty");
	assert_runs(RUN("") "\"$LEAKY\" named");
	assert_refused(PROFILE "--growth 1 saved", 125, "needs a process id");
	assert_refused(PROFILE "--pprof /dev/full saved", 1, "No space left");
	assert_refused("head -n -1 saved >cut; " PROFILE "cut", 1, "cut short");
	assert_refused("sed '5s/^[0-9]*/-1/' saved >bad; " PROFILE "bad", 1, "damaged");
	assert_refused("sed 's/^#libuma 1/#libuma 2/' saved >new; " PROFILE "new", 1, "newer uma");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		STAT_TEST(every_kind_of_leak_is_found_behind_temporaries),
		STAT_TEST(a_static_program_shows_none_of_the_allocator),
		STAT_TEST(leaks_in_cxx_have_demangled_names),
		STAT_TEST(checks_and_the_profile_share_the_sampler),
		STAT_TEST(a_process_with_no_setting_is_profiled_once_asked),
		STAT_TEST(a_redis_modules_leaks_are_found),
		STAT_TEST(a_leak_is_found_among_too_many_temporaries_to_sample),
		STAT_TEST(odd_stacks_are_walked_as_far_as_is_safe),
		STAT_TEST(too_many_stacks_and_samples_cost_only_detail),
		STAT_TEST(the_table_has_files_lines_and_inlined_calls),
		STAT_TEST(growth_leaves_out_what_was_there),
		STAT_TEST(a_process_in_a_container_has_names),
		STAT_TEST(another_build_lends_no_names),
		STAT_TEST(children_write_files_of_their_own),
		STAT_TEST(the_first_format_stays_readable),
		STAT_TEST(pprof_reads_both_forms),
		STAT_TEST(bad_input_is_refused_with_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
