/*
 * experiment.c: measures an experiment. The runs of a case's variants are interleaved.
 */
#include "experiment.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"
#include "contender.h"
#include "document.h"
#include "load/load.h"
#include "paths.h"
#include "reading.h"
#include "rows.h"
#include "settings.h"
#include "text.h"
#include "vtime.h"

#define VARIANTS_MAX (2 * LIST_MAX)
/* A long run is its own average, so a variant stops once it has had this for each of --runs. */
#define ENOUGH_NS (500 * (uint64_t)NS_PER_MS)
/* The machine's own memory pressure would make counts differ from run to run. */
#define BASE_CONF "watch_pressure=off"

struct text_list experiments_chosen, figures_chosen;

const struct option_spec experiment_options[] = {
	{ "only", "EXPERIMENT", "the lab: leave out a scenario's other experiments",
	    .list = &experiments_chosen },
	{ "figure", "NAME", "the lab: what a sweep follows (ratio, or the first column)",
	    .list = &figures_chosen },
	{ 0 },
};

#define COST_OPTION(name, cost, help) \
	{ name "-ns", "NS", "virtual time: " help, .count = &vtime_costs[cost], .most = 1e9 }

const struct option_spec cost_options[] = {
	COST_OPTION("call", COST_CALL, "a call that a CPU's cache serves"),
	COST_OPTION("lock", COST_LOCK, "a slow path, for each lock"),
	COST_OPTION("handover", COST_HANDOVER, "more for a lock that another CPU had last"),
	COST_OPTION("syscall", COST_SYSCALL, "a system call"),
	COST_OPTION("fault", COST_FAULT, "a new page"),
	COST_OPTION("shootdown", COST_SHOOTDOWN, "interrupting the other CPUs"),
	COST_OPTION("interrupt", COST_INTERRUPT, "being interrupted"),
	{ 0 },
};

static const char *
costs_text(void)
{
	const char *text = NULL;

	for (size_t i = 0; i < COSTS; i++)
		text = joined(text, " ", format("%s=%u", vtime_cost_names[i], vtime_costs[i]));
	return text;
}

size_t
experiment_scaled(size_t amount)
{
	return (size_t)ceil((double)amount * settings.scale);
}

static void
add_parameters(struct words *argv, const char *parameters)
{
	if (parameters == NULL)
		return;
	for (char *word = strtok((char *)format("%s", parameters), " "); word != NULL;
	    word = strtok(NULL, " "))
		WORDS_ADD(argv, word);
}

/* The load's figures, or {error}. */
static json_t *
run_once(const struct experiment *experiment, const struct choice *a_case,
    const struct choice *variant, size_t seed)
{
	/* Virtual time touches no memory, so it has no way to earn or use huge pages. */
	struct contender libuma = { .conf = experiment->modelled ? BASE_CONF ",huge_pages=off"
								 : BASE_CONF };
	struct process process = {};

	libuma = contender_with_conf(contender_with_conf(libuma, a_case->conf), variant->conf);
	contender_apply_unchecked(&libuma, &process);
	WORDS_ADD(&process.argv, helper_path("../uma-bench"), LOAD_COMMAND, experiment->load);
	WORDS_ADD(&process.argv, format("seed=%zu", seed),
	    experiment->modelled ? "clock=virtual" : "clock=real");
	add_parameters(&process.argv, experiment->modelled ? costs_text() : NULL);
	add_parameters(&process.argv, experiment->parameters);
	add_parameters(&process.argv, a_case->parameters);
	add_parameters(&process.argv, variant->parameters);
	json_t *figures = process_run(&process) ? json_loads(process.report, 0, NULL) : NULL;

	if (figures != NULL)
		return figures;
	const char *error = process.error != NULL ? process.error : "its report is not JSON";

	warnx("%s, %s failed on %s: %s", experiment->name, a_case->name, variant->name, error);
	return must(json_pack("{ss}", "error", error));
}

static json_t *
summarise_figure(json_t *runs, const char *name)
{
	json_t *values = must(json_array()), *run;
	size_t i;

	json_array_foreach (runs, i, run)
		json_array_append(values, json_object_get(run, name));
	json_t *summary = reading_of(values);

	json_decref(values);
	return summary;
}

static json_t *
last_of(json_t *runs)
{
	return json_array_get(runs, json_array_size(runs) - 1);
}

static bool
has_failed(json_t *runs)
{
	return json_object_get(last_of(runs), "error") != NULL;
}

static json_t *
summarise(json_t *runs)
{
	json_t *figures = must(json_pack("{si}", "runs", (int)json_array_size(runs))), *value;
	const char *name;

	json_object_foreach (last_of(runs), name, value)
		json_object_set_new(figures, name,
		    json_is_number(value) ? summarise_figure(runs, name) : json_incref(value));
	return figures;
}

/* Those of --variant take the parameters of the experiment's last. */
static size_t
list_variants(const struct experiment *experiment, struct choice variants[VARIANTS_MAX])
{
	struct contenders added;
	size_t count = 0;

	for (; experiment->variants[count].name != NULL; count++)
		variants[count] = experiment->variants[count];
	contenders_choose_libuma(&added);
	for (size_t i = 1; !experiment->closed && i < added.count; i++, count++)
		variants[count] = (struct choice){ format("+%s", added.items[i].name),
			added.items[i].conf, variants[count - 1].parameters };
	return count;
}

static void
add_ratios(json_t *by_variant, const char *speed)
{
	json_t *baseline = json_object_iter_value(json_object_iter(by_variant)), *figures;
	const char *name;

	json_object_foreach (by_variant, name, figures)
		json_object_set_new(figures, "ratio",
		    figures == baseline && json_object_get(figures, speed) != NULL
			? json_integer(1)
			: reading_ratio(
			      json_object_get(figures, speed), json_object_get(baseline, speed)));
}

static bool
run_case(const struct experiment *experiment, const struct choice *a_case, json_t *by_variant)
{
	struct choice variants[VARIANTS_MAX];
	uint64_t spent_ns[VARIANTS_MAX] = {};
	size_t count = list_variants(experiment, variants);
	bool repeated = experiment->speed != NULL, succeeded = true;
	const char *name;
	json_t *runs;

	for (size_t i = 0; i < count; i++)
		json_object_set_new(by_variant, variants[i].name, json_array());
	for (size_t turn = 0; turn < count * (repeated ? settings.runs : 1); turn++) {
		/* Each run starts with another variant. */
		size_t i = (turn + turn / count) % count;
		uint64_t start_ns = now_ns();

		runs = json_object_get(by_variant, variants[i].name);
		if (has_failed(runs) ||
		    (!experiment->modelled && spent_ns[i] >= settings.runs * ENOUGH_NS))
			continue;
		json_array_append_new(
		    runs, run_once(experiment, a_case, &variants[i], turn / count));
		spent_ns[i] += now_ns() - start_ns;
	}
	json_object_foreach (by_variant, name, runs) {
		succeeded &= !has_failed(runs);
		json_object_set_new(by_variant, name,
		    repeated && !has_failed(runs) ? summarise(runs) : json_incref(last_of(runs)));
	}
	if (experiment->speed != NULL)
		add_ratios(by_variant, experiment->speed);
	return succeeded;
}

/* As {case: {variant: {figure: value}}}, or NULL. */
static json_t *
describe_reported(const struct reported *list)
{
	json_t *cases = list != NULL ? must(json_object()) : NULL;

	for (; list != NULL && list->a_case != NULL; list++)
		json_object_set_new(member_at(member_at(cases, list->a_case, json_object),
					list->variant, json_object),
		    list->figure, json_real(list->value));
	return cases;
}

static bool
is_chosen(const struct experiment *experiment)
{
	for (size_t i = 0; i < experiments_chosen.count; i++)
		if (strcmp(experiments_chosen.items[i], experiment->name) == 0)
			return true;
	return experiments_chosen.count == 0;
}

bool
experiment_run(const struct experiment *experiment, json_t *results)
{
	if (!is_chosen(experiment)) {
		fprintf(stderr, "Leaving out %s\n", experiment->name);
		return true;
	}
	json_t *cases = must(json_object());
	bool succeeded = true;

	fprintf(stderr, "%s: %s\n", experiment->name, experiment->title);
	for (const struct choice *each = experiment->cases; each->name != NULL; each++) {
		json_t *by_variant = must(json_object());

		succeeded &= run_case(experiment, each, by_variant);
		json_object_set_new(cases, each->name, by_variant);
	}
	json_object_set_new(results, experiment->name,
	    must(json_pack("{ss ss ss* ss ss* ss so so*}", "title", experiment->title, "evidence",
		experiment->modelled            ? "modelled"
		    : experiment->speed != NULL ? "timed"
						: "counted",
		"costs_ns", experiment->modelled ? costs_text() : NULL, "columns",
		experiment->columns, "speed", experiment->speed, "parameters",
		experiment->parameters, "cases", cases, "reported",
		describe_reported(experiment->reported))));
	return succeeded;
}
