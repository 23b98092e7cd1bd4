/*
 * show.c: an experiment's results as a table, as a chart, and as what a sweep follows.
 */
#include <err.h>
#include <math.h>
#include <string.h>

#include "document.h"
#include "experiment.h"
#include "plot.h"
#include "reading.h"
#include "sweep.h"
#include "table.h"
#include "text.h"

static const char *
median_text(json_t *figure)
{
	return reading_text(json_is_object(figure) ? json_object_get(figure, "median") : figure);
}

static void
add_line(json_t *table, const char *line, json_t *experiment, json_t *figures)
{
	const char *speed = text_at(experiment, "speed");

	if (text_at(figures, "error") != NULL) {
		table_set(table, line, "error", text_at(figures, "error"));
		return;
	}
	for (char *column = strtok((char *)format("%s", text_at(experiment, "columns")), " ");
	    column != NULL; column = strtok(NULL, " ")) {
		json_t *figure = json_object_get(figures, column);
		bool is_speed = speed != NULL && strcmp(column, speed) == 0;
		double ratio = reading_range(json_object_get(figures, "ratio")).median;

		if (figure != NULL)
			table_set(table, line, column,
			    is_speed ? format("%s%s", reading_text(figure),
					   number_at(figures, "runs") == 1 ? " (one run)" : "")
				     : median_text(figure));
		if (is_speed)
			table_set(table, line, "ratio", isnan(ratio) ? "" : format("%.2fx", ratio));
	}
}

/* With a single column, each variant gets a column instead of a line. */
static void
print_experiment(json_t *experiment)
{
	const char *columns = text_at(experiment, "columns"), *a_case, *variant;
	bool grid = strchr(columns, ' ') == NULL;
	json_t *table = must(json_object()), *by_variant, *figures;

	printf("%s (%s)\n", text_at(experiment, "title"), text_at(experiment, "evidence"));
	if (text_at(experiment, "costs_ns") != NULL)
		printf("Costs in ns: %s\n", text_at(experiment, "costs_ns"));
	putchar('\n');
	json_object_foreach (json_object_get(experiment, "cases"), a_case, by_variant) {
		json_object_foreach (by_variant, variant, figures) {
			if (grid)
				table_set(table, a_case, variant,
				    median_text(json_object_get(figures, columns)));
			else
				add_line(
				    table, format("%s: %s", a_case, variant), experiment, figures);
		}
	}
	table_print(table, grid ? columns : "");
}

void
experiments_print(json_t *results)
{
	const char *name;
	json_t *experiment;

	json_object_foreach (results, name, experiment)
		print_experiment(experiment);
}

json_t *
experiment_cases(json_t *results, const char *experiment)
{
	return json_object_get(json_object_get(results, experiment), "cases");
}

static const char *
baseline_of(json_t *experiment)
{
	json_t *first =
	    json_object_iter_value(json_object_iter(json_object_get(experiment, "cases")));

	return json_object_iter_key(json_object_iter(first));
}

static const char *
axis_of(json_t *experiment, const char *figure)
{
	if (strcmp(figure, "ratio") != 0)
		return figure;
	return format(
	    "%s, as a multiple of \"%s\"", text_at(experiment, "speed"), baseline_of(experiment));
}

/* Adds a case's reported figures, each labelled with `prefix` and its variant. */
static void
add_marks(
    json_t *marks, const char *prefix, json_t *experiment, const char *a_case, const char *figure)
{
	const char *variant;
	json_t *figures;

	json_object_foreach (
	    json_object_get(json_object_get(experiment, "reported"), a_case), variant, figures)
		if (json_object_get(figures, figure) != NULL)
			json_object_set(marks, format("%s: %s", prefix, variant),
			    json_object_get(figures, figure));
}

/* Null for a variant that failed, and NULL if there is no such figure. */
static json_t *
reading_in(json_t *figures, const char *figure)
{
	json_t *reading = json_object_get(figures, figure);

	if (text_at(figures, "error") != NULL)
		return json_null();
	return json_is_array(reading) ? NULL : reading;
}

/* A panel for each case, known by its position, since its name may follow the swept option. */
static void
follow_figure(json_t *panels, const char *name, json_t *experiment, const char *figure)
{
	const char *a_case, *variant;
	json_t *by_variant, *figures;
	unsigned int position = 0;

	json_object_foreach (json_object_get(experiment, "cases"), a_case, by_variant) {
		const char *key = format("%s/case-%u/%s", name, ++position, figure);
		json_t *panel =
		    sweep_panel(panels, key, format("%s: %s", text_at(experiment, "title"), a_case),
			axis_of(experiment, figure));
		json_t *lines = json_object_get(panel, "lines");

		json_object_foreach (by_variant, variant, figures)
			if (reading_in(figures, figure) != NULL)
				json_object_set(lines, variant, reading_in(figures, figure));
		add_marks(json_object_get(panel, "marks"), "FreeBSD", experiment, a_case, figure);
		if (json_object_size(lines) == 0)
			json_object_del(panels, key);
	}
}

void
experiments_follow(json_t *results, json_t *panels)
{
	const char *name;
	json_t *experiment;

	json_object_foreach (results, name, experiment) {
		const char *columns = text_at(experiment, "columns");

		if (figures_chosen.count == 0)
			follow_figure(panels, name, experiment,
			    text_at(experiment, "speed") != NULL
				? "ratio"
				: format("%.*s", (int)strcspn(columns, " "), columns));
	}
	for (size_t i = 0; i < figures_chosen.count; i++) {
		size_t before = json_object_size(panels);

		json_object_foreach (results, name, experiment)
			follow_figure(panels, name, experiment, figures_chosen.items[i]);
		if (json_object_size(panels) == before)
			errx(EXIT_USAGE, "--figure %s is given twice, or no experiment has it",
			    figures_chosen.items[i]);
	}
}

void
experiment_plot_speed(json_t *results, const char *experiment_name, const char *name)
{
	json_t *experiment = json_object_get(results, experiment_name), *by_variant, *figures;
	const char *a_case, *variant;

	if (experiment == NULL)
		return;
	struct chart chart = { name, text_at(experiment, "title"), axis_of(experiment, "ratio"),
		.data = must(json_object()), .marks = must(json_object()) };

	json_object_foreach (json_object_get(experiment, "cases"), a_case, by_variant) {
		json_object_foreach (by_variant, variant, figures)
			if (strcmp(variant, baseline_of(experiment)) != 0)
				json_object_set(chart.data, format("%s: %s", a_case, variant),
				    json_object_get(figures, "ratio"));
		add_marks(chart.marks, a_case, experiment, a_case, "ratio");
	}
	plot_ratios(&chart);
	json_decref(chart.data);
	json_decref(chart.marks);
}

void
experiment_plot_cases(json_t *results, const char *experiment_name, const char *figure,
    const char *name, const char *x_axis)
{
	json_t *experiment = json_object_get(results, experiment_name), *by_variant, *figures;
	const char *a_case, *variant;

	if (experiment == NULL)
		return;
	struct chart chart = { name, text_at(experiment, "title"), x_axis,
		axis_of(experiment, figure), must(json_object()), must(json_object()) };

	json_object_foreach (json_object_get(experiment, "cases"), a_case, by_variant) {
		json_object_foreach (by_variant, variant, figures)
			json_array_append_new(member_at(chart.data, variant, json_array),
			    json_pack("[sO?]", a_case, reading_in(figures, figure)));
		add_marks(chart.marks, "FreeBSD", experiment, a_case, figure);
	}
	plot_lines(&chart);
	json_decref(chart.data);
	json_decref(chart.marks);
}
