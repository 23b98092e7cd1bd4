/*
 * show.c: an experiment's results as a table and as a chart.
 */
#include <math.h>
#include <string.h>

#include "document.h"
#include "experiment.h"
#include "plot.h"
#include "table.h"
#include "text.h"

static double
part_of(json_t *figure, const char *part)
{
	return json_number_value(json_is_object(figure) ? json_object_get(figure, part) : figure);
}

/* Not finite, or 0, if either failed. */
static double
speedup(json_t *experiment, json_t *by_variant, json_t *figures)
{
	const char *speed = text_at(experiment, "speed");
	json_t *baseline = json_object_iter_value(json_object_iter(by_variant));

	return part_of(json_object_get(figures, speed), "median") /
	    part_of(json_object_get(baseline, speed), "median");
}

static const char *
part_text(json_t *figure, const char *part)
{
	double value = part_of(figure, part);

	return value == floor(value) ? format("%.0f", value) : format_number(value);
}

static void
add_line(json_t *table, const char *line, json_t *experiment, json_t *by_variant, json_t *figures)
{
	const char *speed = text_at(experiment, "speed");

	if (text_at(figures, "error") != NULL) {
		table_set(table, line, "error", text_at(figures, "error"));
		return;
	}
	for (char *column = strtok((char *)format("%s", text_at(experiment, "columns")), " ");
	     column != NULL; column = strtok(NULL, " ")) {
		json_t *figure = json_object_get(figures, column);

		if (figure != NULL)
			table_set(table, line, column, part_text(figure, "median"));
		if (speed == NULL || strcmp(column, speed) != 0)
			continue;
		double ratio = speedup(experiment, by_variant, figures);
		const char *range =
		    format("%s-%s", part_text(figure, "least"), part_text(figure, "most"));

		table_set(table, line, "range",
		    part_of(json_object_get(figures, "runs"), "median") > 1 ? range : "one run");
		table_set(table, line, "ratio", isnormal(ratio) ? format("%.2fx", ratio) : "");
	}
}

/* With a single column, each variant gets a column instead of a line. */
static void
print_experiment(json_t *experiment)
{
	const char *columns = text_at(experiment, "columns"), *a_case, *variant;
	bool grid = strchr(columns, ' ') == NULL;
	json_t *table = must(json_object()), *by_variant, *figures;

	printf("%s\n\n", text_at(experiment, "title"));
	json_object_foreach (json_object_get(experiment, "cases"), a_case, by_variant) {
		json_object_foreach (by_variant, variant, figures) {
			json_t *figure = json_object_get(figures, columns);

			if (grid)
				table_set(table, a_case, variant,
				    figure != NULL ? part_text(figure, "median") : "failed");
			else
				add_line(table, format("%s: %s", a_case, variant), experiment,
				    by_variant, figures);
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

void
experiment_plot_speed(json_t *results, const char *experiment_name, const char *name)
{
	json_t *experiment = json_object_get(results, experiment_name);
	json_t *ratios = must(json_object()), *by_variant, *figures;
	const char *a_case, *variant, *baseline = "";

	json_object_foreach (experiment_cases(results, experiment_name), a_case, by_variant) {
		baseline = json_object_iter_key(json_object_iter(by_variant));
		json_object_foreach (by_variant, variant, figures) {
			double ratio = speedup(experiment, by_variant, figures);

			if (strcmp(variant, baseline) != 0 && isnormal(ratio))
				json_object_set_new(
				    ratios, format("%s: %s", a_case, variant), json_real(ratio));
		}
	}
	plot_ratios(name, text_at(experiment, "title"),
	    format("%s, as a multiple of \"%s\"", text_at(experiment, "speed"), baseline), ratios);
	json_decref(ratios);
}
