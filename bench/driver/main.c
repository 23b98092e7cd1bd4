/*
 * main.c: uma-bench's commands.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "charts.h"
#include "document.h"
#include "lab/experiment.h"
#include "lab/load/load.h"
#include "plot.h"
#include "render.h"
#include "replay/replay.h"
#include "replay/virtual.h"
#include "rows.h"
#include "scenario.h"
#include "settings.h"
#include "shape/judge.h"
#include "shape/verdict.h"
#include "suite.h"
#include "sweep.h"
#include "text.h"

#define JSON_FORMAT (JSON_INDENT(1) | JSON_REAL_PRECISION(6))

/* The linker gathers what SCENARIO() defines. */
extern const struct scenario *const __start_scenarios[], *const __stop_scenarios[];

typedef const struct scenario *const *scenario_cursor;

#define FOR_EACH_SCENARIO(each) \
	for (scenario_cursor each = __start_scenarios; (each) < __stop_scenarios; (each)++)

static bool
names_scenario(char *const *names, size_t count, const struct scenario *scenario)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(names[i], scenario->name) == 0)
			return true;
	return false;
}

static void
require_known(char *name)
{
	for (size_t i = 0; i < row_count; i++)
		if (row_matches(&rows[i], name))
			return;
	FOR_EACH_SCENARIO (each)
		if (names_scenario(&name, 1, *each))
			return;
	errx(EXIT_USAGE, "nothing is named '%s'; see uma-bench list", name);
}

static void
print_json(json_t *document)
{
	json_dumpf(document, stdout, JSON_FORMAT);
	putchar('\n');
}

static void
list_as_json(void)
{
	json_t *list = must(json_array());

	for (const struct row *row = rows; row < rows + row_count; row++) {
		const struct family *family = row_family(row);

		json_array_append_new(list,
		    json_pack("{ss ss ss ss}", "name", row->name, "family", family->name, "group",
			family->group, "unit", family->unit));
	}
	print_json(list);
}

static bool
command_list(char **operands, size_t count)
{
	const struct family *last = NULL;

	if (count > 0)
		errx(EXIT_USAGE, "list takes no operand, not '%s'", operands[0]);
	if (settings.json) {
		list_as_json();
		return true;
	}
	for (const struct row *row = rows; row < rows + row_count; row++) {
		const struct family *family = row_family(row);

		if (last == NULL || strcmp(last->group, family->group) != 0)
			printf("%s\n", family->group);
		if (family != last)
			printf("  %s: %s (%s)\n", family->name, family->summary, family->unit);
		printf("    %s\n", row->name);
		last = family;
	}
	FOR_EACH_SCENARIO (each)
		printf("%s: %s\n", (*each)->name, (*each)->summary);
	return true;
}

static bool
measure_scenario(const struct scenario *scenario, json_t *results)
{
	bool succeeded = scenario->run(results);

	if (succeeded && json_object_size(results) == 0)
		errx(EXIT_USAGE, "--only names no experiment of %s", scenario->name);
	return succeeded;
}

static bool
run_scenario(const struct scenario *scenario, json_t *document)
{
	json_t *results = must(json_object());
	bool succeeded = measure_scenario(scenario, results);

	json_object_set_new(document, scenario->name, results);
	if (!settings.json)
		scenario->print(results);
	if (settings.plot_directory != NULL && scenario->plot != NULL)
		scenario->plot(results);
	return succeeded;
}

static json_t *
begin_results(void)
{
	if (settings.plot_directory != NULL)
		plot_prepare();
	return suite_conditions();
}

static bool
run_sweep(sweep_measure *measure, char **operands, size_t count)
{
	json_t *document = begin_results();

	sweep_allow(settings_options);
	sweep_allow(cost_options);
	bool succeeded = sweep_run(measure, operands, count, document);

	if (settings.json)
		print_json(document);
	else
		sweep_print(document);
	if (settings.plot_directory != NULL)
		sweep_plot(document);
	return succeeded;
}

static bool
measure_named(char **names, size_t count, json_t *results, json_t *panels)
{
	bool succeeded = suite_run(names, count, results);

	sweep_follow_rows(results, panels);
	FOR_EACH_SCENARIO (each) {
		if (!names_scenario(names, count, *each))
			continue;
		json_t *own = member_at(results, (*each)->name, json_object);
		json_t *followed = must(json_object()), *panel;
		const char *name;

		succeeded &= measure_scenario(*each, own);
		(*each)->follow(own, followed);
		json_object_foreach (followed, name, panel)
			json_object_set(panels, format("%s/%s", (*each)->name, name), panel);
		json_decref(followed);
	}
	return succeeded;
}

static bool
command_run(char **names, size_t count)
{
	if (count == 0)
		errx(EXIT_USAGE, "run needs a row, a family, a group or all; see uma-bench list");
	for (size_t i = 0; i < count; i++)
		require_known(names[i]);
	if (settings.sweeps.count > 0) {
		FOR_EACH_SCENARIO (each)
			if (names_scenario(names, count, *each))
				sweep_allow((*each)->options);
		return run_sweep(measure_named, names, count);
	}
	json_t *document = begin_results();
	bool succeeded = suite_run(names, count, document);

	if (!settings.json)
		render_tables(document);
	FOR_EACH_SCENARIO (each)
		if (names_scenario(names, count, *each))
			succeeded &= run_scenario(*each, document);
	if (settings.json)
		print_json(document);
	if (settings.plot_directory != NULL)
		charts_draw(document);
	return succeeded;
}

static bool
measure_trace(char **paths, size_t count, json_t *results, json_t *panels)
{
	bool succeeded = replay_run(paths[count - 1], results);

	(replay_is_virtual ? virtual_follow : sweep_follow_rows)(results, panels);
	return succeeded;
}

static bool
command_replay(char **paths, size_t count)
{
	if (count != 1)
		errx(EXIT_USAGE, "replay takes one trace, as uma run --record writes it");
	if (settings.scale != 1)
		errx(EXIT_USAGE, "replay plays a whole trace once, and takes no --scale");
	if (settings.floor)
		errx(EXIT_USAGE, "a trace has no floor, so replay takes no --floor");
	if (replay_is_virtual && (settings.peers != NULL || settings.libraries.count > 0))
		errx(EXIT_USAGE,
		    "only libuma has virtual CPUs, so --virtual takes no --peers or --lib");
	if (replay_is_virtual && settings.plot_directory != NULL && settings.sweeps.count == 0)
		errx(EXIT_USAGE, "--virtual has charts only for a --sweep");
	if (replay_is_virtual)
		sweep_allow(virtual_options);
	if (settings.sweeps.count > 0)
		return run_sweep(measure_trace, paths, count);
	json_t *document = begin_results();
	bool succeeded = replay_run(paths[0], document);

	if (settings.json)
		print_json(document);
	else
		replay_print(document);
	if (settings.plot_directory != NULL)
		charts_draw(document);
	return succeeded;
}

static bool
command_shapes(char **operands, size_t count)
{
	if (count > 0)
		errx(EXIT_USAGE, "shapes takes no operand, not '%s'", operands[0]);
	if (settings.floor || settings.plot_directory != NULL || settings.sweeps.count > 0)
		errx(EXIT_USAGE, "shapes takes no --floor, --plot or --sweep");
	json_t *document = suite_conditions();
	bool succeeded = shapes_run(document);

	if (settings.json)
		print_json(document);
	else
		verdict_print(document);
	return succeeded;
}

static const struct command {
	const char *name, *operands, *help;
	bool (*run)(char **operands, size_t count);
} commands[] = {
	{ "list", "", "name the groups, families and rows", command_list },
	{ "run", "NAME...", "measure rows, families, groups or all", command_run },
	{ "replay", "TRACE", "play what uma run --record wrote", command_replay },
	{ "shapes", "", "compare memory with glibc's on generated heaps", command_shapes },
};

static bool
print_help(void)
{
	puts("Usage: uma-bench COMMAND [OPTIONS]\n"
	     "Compares libuma with other allocators.\n\nCommands:");
	for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
		printf("  %-24s %s\n", format("%s %s", each->name, each->operands), each->help);
	puts("\nOptions:");
	options_print_help();
	return true;
}

static bool
dispatch(char **words, size_t count)
{
	if (count == 0)
		errx(EXIT_USAGE, "no command; see uma-bench --help");
	if (settings.json && settings.markdown)
		errx(EXIT_USAGE, "give --json or --markdown, not both");
	if (replay_is_virtual && strcmp(words[0], "replay") != 0)
		errx(EXIT_USAGE, "only replay takes --virtual");
	cpus_init();
	for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
		if (strcmp(words[0], each->name) == 0)
			return each->run(words + 1, count - 1);
	errx(EXIT_USAGE, "no command is named '%s'; see uma-bench --help", words[0]);
}

int
main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], LOAD_COMMAND) == 0)
		return load_main(argv + 2);
	options_add(settings_options);
	options_add(shapes_options);
	options_add(virtual_options);
	options_add(experiment_options);
	options_add(cost_options);
	FOR_EACH_SCENARIO (each)
		options_add((*each)->options);
	int first = options_parse(argc, argv);
	bool succeeded =
	    settings.help ? print_help() : dispatch(argv + first, (size_t)(argc - first));

	if (fflush(stdout) != 0 || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the results");
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
