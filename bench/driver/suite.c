/*
 * suite.c: decides who enters each row, interleaves their runs and compares their medians.
 */
#include "suite.h"

#include <err.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"
#include "paths.h"
#include "prime.h"
#include "settings.h"
#include "stats.h"
#include "text.h"

#define RIVALS_MAX 4
#define MOST_ATTEMPTS 3

/* An entrant and what it has scored. */
struct lane {
	struct entrant entrant;
	json_t *values, *peaks, *rss_over_time, *held;
	const char *error;
};

struct race {
	const struct row *row;
	struct lane lanes[CONTENDERS_MAX + RIVALS_MAX];
	size_t count;
	double most_bytes; /* The highest peak so far. */
};

static void
add_lane(struct race *race, struct contender contender, const struct row *row, const char *worker)
{
	race->lanes[race->count++] = (struct lane){
		.entrant = { contender, row, helper_path(worker != NULL ? worker : "worker") },
		.values = must(json_array()),
		.peaks = must(json_array()),
	};
}

/* A worker that is linked with libuma needs no preloading; a static one is its own malloc. */
static void
add_libuma(struct race *race, struct contender contender, const struct row *row)
{
	if (row->uma_worker != NULL)
		contender.preload = NULL;
	if (row->uma_worker != NULL && strcmp(row->uma_worker, "worker-static") == 0)
		contender.malloc_file = helper_path(row->uma_worker);
	add_lane(race, contender, row, row->uma_worker != NULL ? row->uma_worker : row->worker);
}

static void
add_rival(struct race *race, const struct rival *rival, struct contender libuma)
{
	const struct row *row = rival->row != NULL ? row_find(rival->row) : race->row;
	struct contender contender =
	    rival->is_libuma ? libuma : (struct contender){ .malloc_file = LIBC_SO };

	contender.name = rival->name;
	contender.role = rival->is_peer ? ROLE_PEER : ROLE_REFERENCE;
	if (rival->malloc_file != NULL)
		contender.malloc_file = rival->malloc_file;
	if (rival->library != NULL)
		contender.preload = helper_path(rival->library);
	if (rival->is_libuma)
		add_libuma(race, contender, row);
	else if (rival->worker == NULL || access(helper_path(rival->worker), X_OK) == 0)
		add_lane(race, contender, row, rival->worker);
	else
		warnx("%s: leaving out %s, whose package the build lacked", row->name, rival->name);
}

static void
line_up(struct race *race, const struct contenders *contenders)
{
	const struct row *row = race->row;
	const struct rival floor = { "floor", .worker = row->floor };

	for (size_t i = 0; i < contenders->count; i++) {
		struct contender contender = contenders->items[i];

		if (contender.role == ROLE_LIBUMA)
			add_libuma(race, contender_with_conf(contender, row->conf), row);
		else if (!row->rivals_only)
			add_lane(race, contender, row, row->worker);
	}
	for (const struct rival *rival = row->rivals; rival != NULL && rival->name != NULL; rival++)
		add_rival(race, rival, contenders->items[0]);
	if (settings.floor && row->floor != NULL)
		add_rival(race, &floor, contenders->items[0]);
}

/* Tries again, whatever the value, if the machine lost primed pages meanwhile. */
static struct sample
measure_primed(struct race *race, const struct entrant *entrant)
{
	for (unsigned attempt = 1;; attempt++) {
		struct sample sample = measure(entrant);

		if (sample.error != NULL)
			return sample;
		race->most_bytes = fmax(race->most_bytes, sample.peak_rss_bytes);
		if (prime_memory((size_t)race->most_bytes) || attempt == MOST_ATTEMPTS)
			return sample;
	}
}

static void
run_lane(struct race *race, struct lane *lane, bool primed)
{
	const struct row *row = race->row;
	struct contender *contender = &lane->entrant.contender;
	struct sample sample =
	    primed ? measure_primed(race, &lane->entrant) : measure(&lane->entrant);

	lane->error = sample.error;
	if (sample.error != NULL) {
		warnx("%s failed on %s: %s", row->name, contender->name, sample.error);
		return;
	}
	if (sample.version != NULL)
		contender->version = sample.version;
	json_array_append_new(lane->values, json_real(sample.value));
	json_array_append_new(lane->peaks, json_real(sample.peak_rss_bytes));
	lane->rss_over_time = sample.rss_over_time;
	lane->held = sample.held;
}

/* Each run starts with another lane, so that none always follows the same one. */
static void
run_race(struct race *race)
{
	const struct family *family = row_family(race->row);
	bool timed = strcmp(family->group, "memory") != 0 && family->method != METHOD_INSTRUCTIONS;
	/* A stall row writes its items between the calls that it times. */
	bool primed = timed && family->method != METHOD_STALL;

	for (size_t run = 0; run < (timed ? settings.runs : 1); run++) {
		for (size_t i = 0; i < race->count; i++) {
			struct lane *lane = &race->lanes[(run + i) % race->count];

			if (lane->error == NULL)
				run_lane(race, lane, primed);
		}
	}
}

/* Adds to a libuma lane's result its ratios to the other lanes, and to the best peer. */
static void
compare_lane(const struct race *race, const struct lane *own, json_t *result)
{
	double value = stats_median(own->values), peak = stats_median(own->peaks);
	double best_value = INFINITY, best_peak = INFINITY;
	json_t *speedup = must(json_object()), *rss_ratio = must(json_object());

	for (const struct lane *lane = race->lanes; lane < race->lanes + race->count; lane++) {
		const struct contender *other = &lane->entrant.contender;

		if (other->role == ROLE_LIBUMA || lane->error != NULL)
			continue;
		double other_value = stats_median(lane->values);
		double other_peak = stats_median(lane->peaks);

		json_object_set_new(speedup, other->name, json_real(other_value / value));
		if (peak > 0)
			json_object_set_new(rss_ratio, other->name, json_real(peak / other_peak));
		if (other->role != ROLE_PEER)
			continue;
		best_peak = fmin(best_peak, other_peak);
		if (other_value < best_value) {
			best_value = other_value;
			json_object_set_new(result, "best_peer", json_string(other->name));
		}
	}
	if (isfinite(best_value))
		json_object_set_new(speedup, "best", json_real(best_value / value));
	if (isfinite(best_peak) && peak > 0)
		json_object_set_new(rss_ratio, "best", json_real(peak / best_peak));
	json_object_set_new(result, "speedup", speedup);
	json_object_set_new(result, "rss_ratio", rss_ratio);
}

static json_t *
describe_lane(const struct race *race, const struct lane *lane)
{
	if (lane->error != NULL)
		return must(json_pack("{ss}", "error", lane->error));
	json_int_t peak = (json_int_t)stats_median(lane->peaks);
	json_t *result =
	    must(json_pack("{sf sf so* sO sO* sO*}", "median", stats_median(lane->values), "spread",
		stats_spread(lane->values), "peak_rss_bytes", peak > 0 ? json_integer(peak) : NULL,
		"values", lane->values, "rss_over_time", lane->rss_over_time, "held", lane->held));

	if (lane->entrant.contender.role == ROLE_LIBUMA)
		compare_lane(race, lane, result);
	return result;
}

/* Returns whether every lane finished. */
static bool
record_race(const struct race *race, json_t *measured_rows, json_t *allocators)
{
	const struct family *family = row_family(race->row);
	json_t *results = must(json_object());
	bool succeeded = true;

	for (const struct lane *lane = race->lanes; lane < race->lanes + race->count; lane++) {
		const struct contender *contender = &lane->entrant.contender;

		json_object_set_new(results, contender->name, describe_lane(race, lane));
		if (json_object_get(allocators, contender->name) == NULL)
			json_object_set_new(
			    allocators, contender->name, contender_describe(contender));
		succeeded &= lane->error == NULL;
	}
	json_array_append_new(measured_rows,
	    must(json_pack("{ss ss ss ss so}", "name", race->row->name, "family", family->name,
		"group", family->group, "unit", family->unit, "results", results)));
	return succeeded;
}

static bool
is_chosen(const struct row *row, char *const *names, size_t name_count)
{
	for (size_t i = 0; i < name_count; i++)
		if (row_matches(row, names[i]))
			return true;
	return false;
}

json_t *
suite_conditions(void)
{
	return must(json_pack("{so si sf}", "machine", cpus_describe(), "runs", (int)settings.runs,
	    "scale", settings.scale));
}

bool
suite_run_rows(const struct row *const *chosen, size_t count, const struct contenders *contenders,
    json_t *document)
{
	json_t *allocators = must(json_object()), *measured_rows = must(json_array());
	bool succeeded = true;

	for (size_t i = 0; i < contenders->count; i++)
		json_object_set_new(allocators, contenders->items[i].name,
		    contender_describe(&contenders->items[i]));
	for (size_t i = 0; i < count; i++) {
		const struct row *row = chosen[i];
		const char *lacking = measure_lacks(row);
		struct race race = { .row = row };

		fprintf(stderr, "[%zu/%zu] %s\n", i + 1, count, row->name);
		if (lacking != NULL) {
			warnx("skipping %s: it needs %s", row->name, lacking);
			continue;
		}
		line_up(&race, contenders);
		run_race(&race);
		succeeded &= record_race(&race, measured_rows, allocators);
	}
	json_object_set_new(document, "allocators", allocators);
	json_object_set_new(document, "rows", measured_rows);
	json_object_set_new(document, "summary", stats_summary(measured_rows));
	return succeeded;
}

bool
suite_run(char *const *names, size_t name_count, json_t *document)
{
	const struct row *chosen[row_count];
	struct contenders contenders;
	size_t count = 0;

	for (const struct row *row = rows; row < rows + row_count; row++)
		if (is_chosen(row, names, name_count))
			chosen[count++] = row;
	if (count == 0)
		return true;
	contenders_choose(&contenders);
	return suite_run_rows(chosen, count, &contenders, document);
}
