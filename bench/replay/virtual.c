/*
 * virtual.c: runs the virtual player under each policy, and shows its counts.
 */
#include "virtual.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "driver/contender.h"
#include "driver/document.h"
#include "driver/paths.h"
#include "driver/reading.h"
#include "driver/settings.h"
#include "driver/sweep.h"
#include "driver/table.h"
#include "driver/text.h"
#include "lab/vtime.h"

bool replay_is_virtual;
static unsigned int chosen_cpus, gap_ns = 1000;

const struct option_spec virtual_options[] = {
	{ "virtual", NULL, "replay: count locks, failures and cached bytes in virtual time",
	    .flag = &replay_is_virtual },
	{ "replay-cpus", "N", "replay --virtual: virtual CPUs (one for each thread)",
	    .count = &chosen_cpus, .most = VIRTUAL_CPUS_MAX },
	{ "replay-gap-ns", "NS", "replay --virtual: a thread's own work after each call (1000)",
	    .count = &gap_ns, .most = 1e9 },
	{ 0 },
};

/* The player's figures, or {error}. */
static json_t *
play(const struct contender *variant, unsigned int cpus)
{
	/* Neither the machine's size nor its memory pressure may move a count. */
	struct contender libuma = { .conf = format("watch_pressure=off,cpus=%u", cpus) };
	struct process process = {};

	libuma = contender_with_conf(libuma, variant->conf);
	contender_apply_unchecked(&libuma, &process);
	WORDS_ADD(
	    &process.argv, helper_path("player-virtual"), format("%u", cpus), format("%u", gap_ns));
	for (int i = 0; i < COSTS; i++)
		WORDS_ADD(&process.argv, format("%u", vtime_costs[i]));
	json_t *figures = process_run(&process) ? json_loads(process.report, 0, NULL) : NULL;

	if (figures != NULL)
		return figures;
	const char *error = process.error != NULL ? process.error : "its report is not JSON";

	warnx("the replay failed on %s: %s", variant->name, error);
	return must(json_pack("{ss}", "error", error));
}

bool
virtual_run(uint32_t threads, json_t *document)
{
	const unsigned int cpus = chosen_cpus != 0 ? chosen_cpus : MIN(threads, VIRTUAL_CPUS_MAX);
	json_t *costs = must(json_pack("{si}", "gap", (int)gap_ns)), *results = must(json_object());
	struct contenders contenders;
	bool succeeded = true;

	contenders_choose_libuma(&contenders);
	for (int i = 0; i < COSTS; i++)
		json_object_set_new(costs, vtime_cost_names[i], json_integer(vtime_costs[i]));
	for (size_t i = 0; i < contenders.count; i++) {
		json_t *figures = play(&contenders.items[i], cpus);

		succeeded &= text_at(figures, "error") == NULL;
		json_object_set_new(results, contenders.items[i].name, figures);
	}
	json_object_set_new(document, "virtual",
	    must(
		json_pack("{si so so}", "cpus", (int)cpus, "costs_ns", costs, "results", results)));
	return succeeded;
}

/* So that Markdown takes no part of a zone's name for markup. */
static const char *
escaped(const char *name)
{
	const char *text = "";

	for (; settings.markdown && *name != '\0'; name++)
		text = format("%s%s%c", text, ispunct((unsigned char)*name) ? "\\" : "", *name);
	return settings.markdown ? text : name;
}

static void
add_line(json_t *table, const char *line, json_t *figures)
{
	const char *name;
	json_t *figure;

	json_object_foreach (figures, name, figure)
		table_set(table, line, name, reading_text(figure));
}

void
virtual_print(json_t *document)
{
	json_t *virtual = json_object_get(document, "virtual");
	json_t *results = json_object_get(virtual, "results"), *result, *each;
	json_t *totals = must(json_object()), *zones = must(json_object()), *first = NULL;
	const char *name, *variant;

	printf("Counted on %.0f virtual CPUs. Times are modelled, with these costs in ns:",
	    number_at(virtual, "cpus"));
	json_object_foreach (json_object_get(virtual, "costs_ns"), name, each)
		printf(" %s=%.0f", name, json_number_value(each));
	puts("\n");
	json_object_foreach (results, variant, result) {
		add_line(totals, variant, json_object_get(result, "totals"));
		if (text_at(result, "error") != NULL)
			table_set(totals, variant, "error", text_at(result, "error"));
		if (first == NULL)
			first = json_object_get(result, "zones");
	}
	json_object_foreach (first, name, each)
		json_object_foreach (results, variant, result)
			add_line(zones, format("%s: %s", escaped(name), variant),
			    json_object_get(json_object_get(result, "zones"), name));
	table_print(totals, "all calls");
	table_print(zones, "zone");
}

void
virtual_follow(json_t *document, json_t *panels)
{
	json_t *results = json_object_get(json_object_get(document, "virtual"), "results");
	json_t *result, *figure;
	const char *variant, *name;

	json_object_foreach (results, variant, result) {
		json_object_foreach (json_object_get(result, "totals"), name, figure) {
			const char *key = format("replay/%s", name);
			json_t *panel = json_object_get(panels, key);

			if (panel == NULL)
				panel = sweep_panel(panels, key, "A trace in virtual time", name);
			json_object_set(json_object_get(panel, "lines"), variant, figure);
		}
	}
}
