/*
 * measure.c: the ways to get a number out of a fresh process.
 */
#include "measure.h"

#include <err.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <signal.h>

#include "common.h"
#include "document.h"
#include "paths.h"
#include "postgres.h"
#include "settings.h"
#include "text.h"

#define STARTS 100
#define REDIS_REQUESTS 32000 /* Of each command. */
#define REDIS_PIPELINE 64

static json_t *
held_of(const struct process *process)
{
	if (report_text(process, "peak_held") == NULL)
		return NULL;
	return must(
	    json_pack("{sI sI sb}", "peak_bytes", (json_int_t)report_number(process, "peak_held"),
		"lazy_bytes", (json_int_t)report_number(process, "lazy"), "frames",
		report_number(process, "frames") == 1));
}

static struct sample
sample_of(const struct process *process, double value)
{
	if (process->error != NULL)
		return (struct sample){ .error = process->error };
	if (!(value > 0 && isfinite(value)))
		return (struct sample){ .error = "it reported no result" };
	return (struct sample){ .version = report_text(process, "version"),
		.value = value,
		.peak_rss_bytes = report_number(process, "peak_rss"),
		.rss_over_time = process->rss_over_time,
		.held = held_of(process) };
}

static bool
run_worker(const struct entrant *entrant, struct process *process, double scale)
{
	WORDS_ADD(&process->argv, entrant->worker, entrant->row->name, format("%g", scale));
	return contender_run(&entrant->contender, process);
}

static struct sample
measure_worker(const struct entrant *entrant)
{
	struct process process = { .watch_rss =
				       row_family(entrant->row)->method == METHOD_WATCHED };

	run_worker(entrant, &process, settings.scale);
	return sample_of(&process, report_number(&process, "value"));
}

/* A run is long and gives both figures, so a row of longest calls reuses its p99.9 row's runs. */
static struct sample
measure_stall(const struct entrant *entrant)
{
	static json_t *reports;
	bool longest = entrant->row->load.longest;
	struct process process = {};

	if (reports == NULL)
		reports = must(json_object());
	json_t *unused = member_at(
	    reports, format("%s %s", entrant->row->workload, entrant->contender.name), json_array);

	if (longest && json_array_size(unused) > 0) {
		process.report = format("%s", json_string_value(json_array_get(unused, 0)));
		json_array_remove(unused, 0);
	} else if (run_worker(entrant, &process, settings.scale) && !longest) {
		json_array_append_new(unused, json_string(process.report));
	}
	return sample_of(&process, report_number(&process, longest ? "longest" : "p99.9"));
}

struct process
measure_shaper(const char *seed, unsigned int rest_ms, double enough_bytes)
{
	struct process process = {};

	WORDS_ADD(&process.argv, helper_path("shaper"), seed, format("%g", settings.scale),
	    format("%u", rest_ms), format("%.0f", enough_bytes));
	return process;
}

static struct sample
measure_shape(const struct entrant *entrant)
{
	const struct load *load = &entrant->row->load;
	struct process process = measure_shaper(format("%u", load->seed), load->sleep_ms, 0);

	contender_run(&entrant->contender, &process);
	struct sample sample = sample_of(
	    &process, report_number(&process, load->sleep_ms != 0 ? "rest" : "peak_held") / MIB);

	if (sample.held != NULL && load->sleep_ms == 0)
		json_object_set_new(sample.held, "lazy_bytes",
		    json_integer((json_int_t)report_number(&process, "peak_lazy")));
	return sample;
}

/* The difference between a run and one twice as long leaves out start-up and warming up. */
static struct sample
measure_instructions(const struct entrant *entrant)
{
	struct process runs[2] = {};

	for (unsigned int i = 0; i < COUNT_OF(runs); i++) {
		WORDS_ADD(&runs[i].argv, program_path("valgrind"), "--tool=callgrind", "--vgdb=no",
		    "--callgrind-out-file=/dev/null", format("--log-fd=%d", REPORT_FD));
		if (!run_worker(entrant, &runs[i], i + 1))
			return sample_of(&runs[i], 0);
	}
	struct sample sample = sample_of(&runs[1],
	    (report_number(&runs[1], "Collected :") - report_number(&runs[0], "Collected :")) /
		(report_number(&runs[1], "operations") - report_number(&runs[0], "operations")));

	sample.peak_rss_bytes = 0; /* It is valgrind's. */
	return sample;
}

static struct process
program_for(const struct row *row)
{
	struct process process = { .placement = PLACE_FIRST_CPU, .drop_stdout = true };

	WORDS_ADD(&process.argv, program_path(row->command[0]));
	words_add(&process.argv, row->command + 1);
	return process;
}

static struct sample
measure_program(const struct entrant *entrant)
{
	struct process process = program_for(entrant->row);

	process.directory = helper_path("programs");
	WORDS_ADD(&process.environment, "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0",
	    "PERL_HASH_SEED=0", "USE_ZEND_ALLOC=0", format("UMA_BENCH_SCALE=%g", settings.scale));
	contender_run(&entrant->contender, &process);
	return sample_of(&process, (double)process.elapsed_ns / NS_PER_MS);
}

/* The probe would be a good part of the time, so it joins only a first start that is not timed. */
static struct sample
measure_startup(const struct entrant *entrant)
{
	const struct process program = program_for(entrant->row);
	unsigned int starts = (unsigned int)ceil(STARTS * settings.scale);
	struct process checked = program;
	uint64_t total_ns = 0;

	contender_run(&entrant->contender, &checked);
	for (unsigned int i = 0; i < starts && checked.error == NULL; i++) {
		struct process timed = program;

		contender_apply_unchecked(&entrant->contender, &timed);
		process_run(&timed);
		checked.error = timed.error;
		total_ns += timed.elapsed_ns;
	}
	return sample_of(&checked, (double)total_ns / starts / NS_PER_US);
}

/* Returns the server's CPU time for the load, which the client's speed does not enter. */
static uint64_t
load_redis(struct process *server)
{
	static const struct contender glibc = { .malloc_file = LIBC_SO };
	const char *socket = format("%s/socket", server->directory);
	struct process client = {
		.directory = server->directory, .placement = PLACE_SECOND_CPU, .drop_stdout = true
	};
	clockid_t clock;

	while (access(socket, F_OK) != 0)
		if (process_ended(server, 1) || process_overdue(server))
			return 0;
	/* The socket appears a moment before the server listens on it. */
	if (process_ended(server, 10) || clock_getcpuclockid(server->pid, &clock) != 0)
		return 0;
	WORDS_ADD(&client.argv, program_path("redis-benchmark"), "-s", "socket", "-q", "-c", "4",
	    "-d", "100", "-r", "100000", "-t", "set,get,lpush,lpop,sadd,hset,zadd", "-P",
	    format("%d", REDIS_PIPELINE), "-n",
	    format("%.0f", ceil(REDIS_REQUESTS * settings.scale)));
	uint64_t start_ns = clock_ns(clock);

	contender_apply(&glibc, &client);
	if (!process_run(&client)) {
		server->error = format("redis-benchmark: %s", client.error);
		return 0;
	}
	return clock_ns(clock) - start_ns;
}

/* The server has no TCP port, and its socket is in a directory that only this user can enter. */
static struct sample
measure_redis(const struct entrant *entrant)
{
	struct process server = program_for(entrant->row);
	char directory[] = "/tmp/uma-bench-XXXXXX";

	server.directory = mkdtemp(directory);
	if (server.directory == NULL)
		err(EXIT_FAILURE, "cannot make %s", directory);
	WORDS_ADD(&server.argv, "--port", "0", "--unixsocket", "socket", "--save", "",
	    "--appendonly", "no");
	contender_apply(&entrant->contender, &server);
	process_start(&server);
	uint64_t cpu_ns = load_redis(&server);

	kill(server.pid, SIGTERM);
	process_finish(&server);
	contender_check(&entrant->contender, &server);
	unlink(format("%s/socket", directory));
	rmdir(directory);
	return sample_of(&server, (double)cpu_ns / NS_PER_MS);
}

static const struct {
	struct sample (*measure)(const struct entrant *entrant);
	const char *tool;
} methods[] = {
	[METHOD_WORKER] = { measure_worker, NULL },
	[METHOD_WATCHED] = { measure_worker, NULL },
	[METHOD_SHAPE] = { measure_shape, NULL },
	[METHOD_STALL] = { measure_stall, NULL },
	[METHOD_INSTRUCTIONS] = { measure_instructions, "valgrind" },
	[METHOD_PROGRAM] = { measure_program, NULL },
	[METHOD_REDIS] = { measure_redis, "redis-benchmark" },
	[METHOD_POSTGRES] = { postgres_measure, NULL },
	[METHOD_STARTUP] = { measure_startup, NULL },
};

const char *
measure_lacks(const struct row *row)
{
	const char *tool = methods[row_family(row)->method].tool;

	if (row_family(row)->method == METHOD_POSTGRES)
		return postgres_lacks();
	if (row->command != NULL && program_path(row->command[0]) == NULL)
		return row->command[0];
	if (row->worker != NULL && access(helper_path(row->worker), X_OK) != 0)
		return row->worker;
	return tool != NULL && program_path(tool) == NULL ? tool : NULL;
}

struct sample
measure(const struct entrant *entrant)
{
	return methods[row_family(entrant->row)->method].measure(entrant);
}
