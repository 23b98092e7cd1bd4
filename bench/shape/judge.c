/*
 * judge.c: plays shapes on glibc and then on each other allocator, several at a time.
 */
#include "judge.h"

#include <err.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common.h"
#include "driver/document.h"
#include "driver/measure.h"
#include "driver/paths.h"
#include "driver/settings.h"
#include "driver/text.h"
#include "verdict.h"

#define SEED_MAX 1e9
#define JOBS_MAX 128
#define POLL_MS 5
#define MEMORY_MAX (8 * GIB)
#define PLAYING_BYTES GIB /* Set aside for a shape until it rests and tells its size. */

static struct {
	unsigned int first, count, only, jobs;
	const char *baseline;
} options = { .first = 1, .count = 100 };

const struct option_spec shapes_options[] = {
	{ "first", "SEED", "shapes: the first seed (1)", .count = &options.first,
	    .most = SEED_MAX },
	{ "count", "N", "shapes: how many seeds (100)", .count = &options.count, .most = 1e6 },
	{ "shape", "SEED", "shapes: only this one, step by step", .count = &options.only,
	    .most = SEED_MAX },
	{ "jobs", "N", "shapes: how many play at once (one for each CPU)", .count = &options.jobs,
	    .most = JOBS_MAX },
	{ "baseline", "FILE", "shapes: keep glibc's results here, and reuse them",
	    .text = &options.baseline },
	{ 0 },
};

struct job {
	const struct contender *contender; /* NULL if the job is free. */
	struct process process;
	json_t *results;
	double resting_bytes; /* 0 while it plays. */
};

static struct job jobs[JOBS_MAX];

static json_t *
steps_of(const struct process *process)
{
	json_t *steps = must(json_array());
	const char *cursor = process->report;

	for (char *text; (text = (char *)report_next(&cursor, "step")) != NULL;) {
		double held = strtod(text, &text), peak = strtod(text, &text);
		double lazy = strtod(text, &text);

		json_array_append_new(steps,
		    json_pack("{ss sf sf sf}", "step", text + 1, "held", held / MIB, "peak",
			peak / MIB, "lazy", lazy / MIB));
	}
	return steps;
}

static json_t *
result_of(const struct process *process)
{
	if (process->error != NULL)
		return must(json_pack("{ss}", "error", process->error));
	return must(json_pack("{sf sf sf sf sf sb ss so*}", "peak",
	    report_number(process, "peak_held") / MIB, "peak_lazy",
	    report_number(process, "peak_lazy") / MIB, "rest", report_number(process, "rest") / MIB,
	    "rest_lazy", report_number(process, "lazy") / MIB, "slept_ms",
	    report_number(process, "slept_ms"), "frames", report_number(process, "frames") == 1,
	    "threads", report_text(process, "threads"), "steps",
	    options.only != 0 ? steps_of(process) : NULL));
}

static void
tend(struct job *job)
{
	struct process *process = &job->process;

	if (process_ended(process, 0) || process_overdue(process)) {
		process_finish(process);
		contender_check(job->contender, process);
		json_object_set_new(job->results, job->contender->name, result_of(process));
		job->contender = NULL;
	} else if (job->resting_bytes == 0 && process_has_reported(process)) {
		job->resting_bytes = fmax(0, report_number(process, "resting"));
	}
}

/* Returns a free job, once there is a CPU and memory for it, or once all are free. */
static struct job *
await_room(bool all)
{
	double memory = (double)MIN(MEMORY_MAX, installed_bytes() / 2);

	for (;; sleep_for_ms(POLL_MS)) {
		unsigned int busy = 0, playing = 0;
		double bytes = PLAYING_BYTES;
		struct job *vacant = NULL;

		for (struct job *job = jobs; job < jobs + JOBS_MAX; job++) {
			if (job->contender != NULL)
				tend(job);
			if (job->contender == NULL) {
				vacant = job;
				continue;
			}
			busy++;
			playing += job->resting_bytes == 0;
			bytes += job->resting_bytes == 0 ? PLAYING_BYTES : job->resting_bytes;
		}
		if (busy == 0 ||
		    (!all && vacant != NULL && playing < options.jobs && bytes <= memory))
			return vacant;
	}
}

/* glibc does nothing while a process sleeps, so only the others are given time. */
static void
play_each(const struct contender *contender, json_t *shapes)
{
	size_t started = 0;
	const char *seed;
	json_t *results;

	json_object_foreach (shapes, seed, results) {
		const json_t *bar = json_object_get(results, BAR);

		if (started++ % 100 == 0)
			fprintf(stderr, "[%zu/%zu] %s\n", started, json_object_size(shapes),
			    contender->name);
		if (json_object_get(results, contender->name) != NULL)
			continue;
		struct job *job = await_room(false);

		*job = (struct job){ .contender = contender,
			.results = results,
			.process = measure_shaper(seed, bar != NULL ? SHAPE_REST_MS : 0,
			    verdict_allowed(number_at(bar, "rest")) * MIB) };
		contender_apply(contender, &job->process);
		process_start(&job->process);
	}
	await_room(true);
}

/* A baseline holds for one build of the generator, on one system, with the same rights. */
static json_t *
load_baseline(const struct contender *glibc)
{
	json_t *baseline = json_load_file(options.baseline, 0, NULL);
	struct stat shaper;

	if (text_at(baseline, "made_by") == NULL && access(options.baseline, F_OK) == 0)
		errx(EXIT_USAGE, "--baseline: %s is some other file", options.baseline);
	if (stat(helper_path("shaper"), &shaper) != 0)
		err(EXIT_FAILURE, "%s", helper_path("shaper"));
	const char *maker = format("shaper of %jd, scale %g, %s, Linux %s, CPUs %s, user %u",
	    (intmax_t)shaper.st_mtime, settings.scale, glibc->version,
	    text_at(cpus_describe(), "kernel"), cpus_list(), geteuid());

	if (baseline != NULL && strcmp(text_at(baseline, "made_by"), maker) == 0)
		return baseline;
	return must(json_pack("{ss}", "made_by", maker));
}

static void
set_the_bar(const struct contender *glibc, json_t *shapes)
{
	json_t *baseline =
	    options.baseline != NULL && options.only == 0 ? load_baseline(glibc) : NULL;
	const char *seed;
	json_t *results;

	json_object_foreach (shapes, seed, results)
		if (json_object_get(baseline, seed) != NULL)
			json_object_set(results, BAR, json_object_get(baseline, seed));
	play_each(glibc, shapes);
	if (baseline == NULL)
		return;
	json_object_foreach (shapes, seed, results)
		if (text_at(json_object_get(results, BAR), "error") == NULL)
			json_object_set(baseline, seed, json_object_get(results, BAR));
	if (json_dump_file(baseline, options.baseline, JSON_COMPACT) != 0)
		err(EXIT_FAILURE, "cannot write %s", options.baseline);
}

bool
shapes_run(json_t *document)
{
	json_t *shapes = member_at(document, "shapes", json_object);
	struct contenders contenders;

	if (options.only != 0) {
		options.first = options.only;
		options.count = 1;
	}
	if (options.jobs == 0)
		options.jobs = (unsigned int)number_at(cpus_describe(), "cpus");
	if (settings.peers == NULL || strcasestr(settings.peers, BAR) == NULL)
		settings.peers = format(BAR ",%s", settings.peers != NULL ? settings.peers : "");
	contenders_choose(&contenders);
	for (unsigned int i = 0; i < options.count; i++)
		member_at(shapes, format("%u", options.first + i), json_object);
	for (size_t i = 0; i < contenders.count; i++)
		if (strcmp(contenders.items[i].name, BAR) == 0)
			set_the_bar(&contenders.items[i], shapes);
	for (size_t i = 0; i < contenders.count; i++)
		if (strcmp(contenders.items[i].name, BAR) != 0)
			play_each(&contenders.items[i], shapes);
	return verdict_reach(document);
}
