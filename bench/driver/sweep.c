/*
 * sweep.c: the first key runs along a chart's axis, and each further key multiplies its lines.
 */
#include "sweep.h"

#include <err.h>
#include <string.h>
#include <uma/conf.h>

#include "document.h"
#include "plot.h"
#include "reading.h"
#include "settings.h"
#include "table.h"
#include "text.h"

#define POINTS_MAX 10000

struct axis {
	const char *key;
	const struct option_spec *option; /* NULL for one of libuma's settings. */
	json_t *values;
};

static const struct option_spec *allowed[OPTIONS_MAX];
static size_t allowed_count;

void
sweep_allow(const struct option_spec *table)
{
	for (; table != NULL && table->name != NULL; table++)
		if (table->flag == NULL && table->list == NULL && !table->shapes_output)
			allowed[allowed_count++] = table;
}

static void
add_value(struct axis *axis, const char *value)
{
	char complaint[UMA_CONF_ERROR_SIZE];
	json_t *earlier;
	size_t i;

	if (value[0] == '\0' || json_string(value) == NULL)
		errx(EXIT_USAGE, "--sweep %s: a value is empty or not UTF-8", axis->key);
	if (axis->option != NULL)
		options_store(axis->option, value);
	else if (uma_conf_check(format("%s=%s", axis->key, value), complaint) != 0)
		errx(EXIT_USAGE, "--sweep %s is no option that this run can vary; as a setting: %s",
		    axis->key, complaint);
	json_array_foreach (axis->values, i, earlier)
		if (strcmp(json_string_value(earlier), value) == 0)
			errx(EXIT_USAGE, "--sweep %s has the value %s twice", axis->key, value);
	json_array_append_new(axis->values, json_string(value));
}

static struct axis
parse_axis(const char *argument)
{
	char *values = (char *)format("%s", argument);
	struct axis axis = { .key = strsep(&values, "="), .values = must(json_array()) };

	if (values == NULL || axis.key[0] == '\0' || strpbrk(axis.key, ", ") != NULL)
		errx(EXIT_USAGE, "--sweep takes KEY=A,B,C, not '%s'", argument);
	for (size_t i = 0; i < allowed_count; i++)
		if (strcmp(allowed[i]->name, axis.key) == 0)
			axis.option = allowed[i];
	while (values != NULL)
		add_value(&axis, strsep(&values, ","));
	return axis;
}

/* Puts a point's values into effect, and returns them by key. The first key changes fastest. */
static json_t *
enter_point(const struct axis *axes, size_t point)
{
	json_t *values = must(json_object());

	settings.swept_conf = NULL;
	for (const struct axis *axis = axes; axis < axes + settings.sweeps.count; axis++) {
		json_t *value = json_array_get(axis->values, point % json_array_size(axis->values));
		const char *pair = format("%s=%s", axis->key, json_string_value(value));

		if (axis->option != NULL)
			options_store(axis->option, json_string_value(value));
		else
			settings.swept_conf = joined(settings.swept_conf, ",", pair);
		json_object_set(values, axis->key, value);
		point /= json_array_size(axis->values);
		fprintf(stderr, "With %s\n", pair);
	}
	return values;
}

json_t *
sweep_panel(json_t *panels, const char *name, const char *title, const char *axis)
{
	json_t *panel =
	    must(json_pack("{ss ss s{} s{}}", "title", title, "axis", axis, "lines", "marks"));

	json_object_set_new(panels, name, panel);
	return panel;
}

void
sweep_follow_rows(json_t *results, json_t *panels)
{
	json_t *row, *result;
	const char *allocator;
	size_t i;

	json_array_foreach (json_object_get(results, "rows"), i, row) {
		const char *name = text_at(row, "name");
		json_t *panel = sweep_panel(panels, name, name, text_at(row, "unit"));

		json_object_foreach (json_object_get(row, "results"), allocator, result)
			json_object_set_new(json_object_get(panel, "lines"), allocator,
			    reading_of(json_object_get(result, "values")));
	}
}

/* Extends the lines of `whole`, which are lists of [value of the first key, reading]. */
static void
merge_panel(json_t *whole, json_t *panel, const struct axis *axes, json_t *values)
{
	const char *name, *others = "";
	json_t *reading;

	for (size_t i = 1; i < settings.sweeps.count; i++)
		others = format("%s, %s=%s", others, axes[i].key, text_at(values, axes[i].key));
	json_object_foreach (json_object_get(panel, "lines"), name, reading)
		json_array_append_new(member_at(json_object_get(whole, "lines"),
					  format("%s%s", name, others), json_array),
		    json_pack("[OO]", json_object_get(values, axes[0].key), reading));
	json_object_update(json_object_get(whole, "marks"), json_object_get(panel, "marks"));
	/* A title that spells out the swept value is true of one point only. */
	if (strcmp(text_at(whole, "title"), text_at(panel, "title")) != 0)
		json_object_del(whole, "title");
}

static void
merge_point(json_t *wholes, json_t *panels, const struct axis *axes, json_t *values)
{
	const char *name;
	json_t *panel;

	json_object_foreach (panels, name, panel) {
		json_t *whole = json_object_get(wholes, name);

		if (whole == NULL)
			whole = sweep_panel(
			    wholes, name, text_at(panel, "title"), text_at(panel, "axis"));
		merge_panel(whole, panel, axes, values);
		if (text_at(whole, "title") == NULL)
			json_object_set_new(whole, "title", json_string(name));
	}
}

bool
sweep_run(sweep_measure *measure, char **operands, size_t count, json_t *document)
{
	json_t *keys = must(json_object()), *points = must(json_array());
	json_t *wholes = must(json_object());
	struct axis axes[LIST_MAX] = {};
	size_t point_count = 1;
	bool succeeded = true;

	for (size_t i = 0; i < settings.sweeps.count; i++) {
		axes[i] = parse_axis(settings.sweeps.items[i]);
		if (json_object_get(keys, axes[i].key) != NULL)
			errx(EXIT_USAGE, "--sweep names %s twice", axes[i].key);
		json_object_set(keys, axes[i].key, axes[i].values);
		point_count *= json_array_size(axes[i].values);
		if (point_count > POINTS_MAX)
			errx(EXIT_USAGE, "--sweep would make more than %d points", POINTS_MAX);
	}
	for (size_t point = 0; point < point_count; point++) {
		json_t *values = enter_point(axes, point);
		json_t *results = must(json_object()), *panels = must(json_object());

		succeeded &= measure(operands, count, results, panels);
		merge_point(wholes, panels, axes, values);
		json_array_append_new(
		    points, must(json_pack("{so so}", "values", values, "results", results)));
		json_decref(panels);
	}
	json_object_set_new(document, "sweep",
	    must(json_pack("{so so so}", "keys", keys, "panels", wholes, "points", points)));
	return succeeded;
}

static const char *
first_key(json_t *sweep)
{
	return json_object_iter_key(json_object_iter(json_object_get(sweep, "keys")));
}

static void
print_panel(json_t *panel, const char *key)
{
	json_t *table = must(json_object()), *points, *point, *mark;
	const char *name;
	size_t i;

	printf("%s (%s)\n", text_at(panel, "title"), text_at(panel, "axis"));
	json_object_foreach (json_object_get(panel, "marks"), name, mark)
		printf("%s: %g\n", name, json_number_value(mark));
	putchar('\n');
	json_object_foreach (json_object_get(panel, "lines"), name, points)
		json_array_foreach (points, i, point)
			table_set(table, name, json_string_value(json_array_get(point, 0)),
			    reading_text(json_array_get(point, 1)));
	table_print(table, key);
}

void
sweep_print(json_t *document)
{
	json_t *sweep = json_object_get(document, "sweep"), *panel;
	const char *name;

	json_object_foreach (json_object_get(sweep, "panels"), name, panel)
		print_panel(panel, first_key(sweep));
}

void
sweep_plot(json_t *document)
{
	json_t *sweep = json_object_get(document, "sweep"), *panel;
	const char *name;

	json_object_foreach (json_object_get(sweep, "panels"), name, panel)
		plot_lines(&(struct chart){ .name = format("%s-by-%s", name, first_key(sweep)),
		    .title = text_at(panel, "title"),
		    .x_axis = first_key(sweep),
		    .y_axis = text_at(panel, "axis"),
		    .data = json_object_get(panel, "lines"),
		    .marks = json_object_get(panel, "marks") });
}
