/*
 * cost.c: what sampling adds to libuma, and to jemalloc.
 */
#include <err.h>
#include <string.h>

#include "driver/document.h"
#include "driver/render.h"
#include "driver/scenario.h"
#include "driver/settings.h"
#include "driver/stats.h"
#include "driver/suite.h"
#include "driver/sweep.h"
#include "driver/table.h"
#include "driver/text.h"
#include "rows.h"

static const char *chosen_rows = "burst/64,burst/4K,size/300Kx1,replace/small,replace/medium,"
				 "realloc/strings,c++/map,zone/burst-40,programs";

static const struct option_spec options[] = {
	{ "rows", "A,B",
	    "rows, families or groups to measure (a few of malloc's, and the programs)",
	    .text = &chosen_rows },
	{ 0 },
};

/* Each is set against the same allocator as it comes. */
static const struct {
	const char *name, *base, *title, *conf, *variable;
} samplers[] = {
	{ "profile", "uma", "profile=on", "profile=on", NULL },
	{ "checks", "uma", "debug_sample=1000", "debug=on,debug_sample=1000", NULL },
	/* A jemalloc that was built without its profiler then fails. */
	{ "jemalloc-prof", "jemalloc", "jemalloc prof:true", NULL,
	    "MALLOC_CONF=abort_conf:true,prof:true" },
};

static bool
is_chosen(const struct row *row)
{
	for (const char *name = chosen_rows; *name != '\0'; name += strspn(name, ", ")) {
		const int length = (int)strcspn(name, ", ");

		if (row_matches(row, format("%.*s", length, name)))
			return true;
		name += length;
	}
	return false;
}

static void
add_samplers(struct contenders *contenders)
{
	const size_t bases = contenders->count;

	for (size_t i = 0; i < COUNT_OF(samplers); i++) {
		for (size_t base = 0; base < bases; base++) {
			struct contender contender =
			    contender_with_conf(contenders->items[base], samplers[i].conf);

			if (strcmp(contender.name, samplers[i].base) != 0)
				continue;
			contender.name = samplers[i].name;
			contender.role = ROLE_REFERENCE;
			contender.variable = samplers[i].variable;
			contenders->items[contenders->count++] = contender;
		}
	}
}

/* The runs take turns, so the median of their ratios leaves out the machine's slow drift. */
static json_t *
cost_of(json_t *results, const char *name, const char *base)
{
	json_t *with = json_object_get(json_object_get(results, name), "values"), *value;
	json_t *without = json_object_get(json_object_get(results, base), "values");
	json_t *ratios = must(json_array());
	size_t i;

	json_array_foreach (with, i, value)
		if (json_number_value(json_array_get(without, i)) > 0)
			json_array_append_new(ratios,
			    json_real(json_number_value(value) /
				json_number_value(json_array_get(without, i))));
	json_t *cost = json_array_size(ratios) != 0 ? json_real(stats_median(ratios) - 1) : NULL;

	json_decref(ratios);
	return cost;
}

static bool
run(json_t *results)
{
	const struct row *chosen[row_count];
	struct contenders contenders;
	size_t count = 0, i;
	json_t *row;

	for (i = 0; i < row_count; i++)
		if (is_chosen(&rows[i]))
			chosen[count++] = &rows[i];
	if (count == 0)
		errx(EXIT_USAGE, "--rows: nothing is named '%s'; see uma-bench list", chosen_rows);
	if (settings.peers == NULL)
		settings.peers = "jemalloc";
	contenders_choose(&contenders);
	add_samplers(&contenders);
	json_object_update(results, suite_conditions());
	const bool succeeded = suite_run_rows(chosen, count, &contenders, results);

	json_array_foreach (json_object_get(results, "rows"), i, row) {
		json_t *costs = must(json_object());

		for (size_t at = 0; at < COUNT_OF(samplers); at++)
			json_object_set_new(costs, samplers[at].name,
			    cost_of(json_object_get(row, "results"), samplers[at].name,
				samplers[at].base));
		json_object_set_new(row, "costs", costs);
	}
	return succeeded;
}

static void
print(json_t *results)
{
	json_t *table = must(json_object()), *row;
	size_t i;

	render_tables(results);
	json_array_foreach (json_object_get(results, "rows"), i, row) {
		for (size_t at = 0; at < COUNT_OF(samplers); at++) {
			json_t *cost =
			    json_object_get(json_object_get(row, "costs"), samplers[at].name);

			if (cost != NULL)
				table_set(table, text_at(row, "name"), samplers[at].title,
				    format("%+.1f%%", 100 * json_number_value(cost)));
		}
	}
	table_print(table, "cost of sampling");
}

SCENARIO(.name = "profile-cost",
    .summary = "what profile=on and debug_sample cost, beside jemalloc's prof:true",
    .options = options, .run = run, .print = print, .follow = sweep_follow_rows);
