/*
 * plot.c: writes gnuplot scripts. Text enters them only through quoted().
 */
#include "plot.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "document.h"
#include "paths.h"
#include "process.h"
#include "reading.h"
#include "rows.h"
#include "settings.h"
#include "text.h"

#define WIDTH_PX 900
#define LINES_HEIGHT_PX 450
#define BAR_HEIGHT_PX 18
#define BAR_MARGINS_PX 140
#define KEY_LINE_PX 20
#define DODGE 0.3 /* The share of a step in x over which the lines' points are spread. */
#define MARK_STYLE "linecolor 'black'"

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const unsigned int colours[] = { 0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9,
	0x666666 };
/* Hollow or thin, so that one shows through another. */
static const unsigned int point_types[] = { 6, 4, 8, 2, 10, 1 };

void
plot_prepare(void)
{
	const char *directory = settings.plot_directory;

	if (program_path("gnuplot") == NULL)
		errx(EXIT_USAGE, "--plot needs gnuplot");
	if ((mkdir(directory, 0777) != 0 && errno != EEXIST) ||
	    access(format("%s/.", directory), W_OK) != 0)
		err(EXIT_USAGE, "--plot %s", directory);
}

/* Between single quotes gnuplot substitutes nothing, and a doubled quote stands for itself. */
static const char *
quoted(const char *text)
{
	char *copy = must(calloc(2, strlen(text) + 1)), *end = copy;

	for (; *text != '\0'; text++) {
		if (*text == '\'')
			*end++ = '\'';
		*end++ = (char)(iscntrl((unsigned char)*text) ? ' ' : *text);
	}
	const char *result = format("'%s'", copy);

	free(copy);
	return result;
}

static FILE *
script_begin(const char *title, size_t height_px)
{
	FILE *script = tmpfile();

	if (script == NULL)
		err(EXIT_FAILURE, "tmpfile");
	fprintf(script,
	    "set terminal svg size %d,%zu noenhanced font 'sans-serif,12' background 'white'\n"
	    "set title %s\nset grid\n",
	    WIDTH_PX, height_px, quoted(title));
	return script;
}

static void
script_draw(FILE *script, const char *name)
{
	char *file = must(strdup(name));
	struct process gnuplot = {};

	for (char *gap; (gap = strpbrk(file, "/ ")) != NULL;)
		*gap = '-';
	const char *path = format("%s/%s.svg", settings.plot_directory, file);

	free(file);
	fflush(script);
	WORDS_ADD(&gnuplot.argv, program_path("gnuplot"),
	    format("/proc/%d/fd/%d", getpid(), fileno(script)));
	if (!process_run(&gnuplot))
		errx(EXIT_FAILURE, "gnuplot failed on %s: %s", path, gnuplot.error);
	fclose(script);
	FILE *svg = fopen(path, "w");

	if (svg == NULL || fputs(gnuplot.report, svg) < 0 || fclose(svg) != 0)
		err(EXIT_FAILURE, "%s", path);
}

void
plot_ratios(const struct chart *chart)
{
	size_t count = json_object_size(chart->data), line = 0;
	double least = 0.5, most = 2;
	const char *label, *tics = NULL;
	bool marked = false;
	json_t *ratio;

	if (count == 0)
		return;
	FILE *script = script_begin(chart->title, BAR_MARGINS_PX + count * BAR_HEIGHT_PX);

	fputs("$bars << END\n", script);
	json_object_foreach (chart->data, label, ratio) {
		struct range range = reading_range(ratio);
		double mark = reading_range(json_object_get(chart->marks, label)).median;

		marked |= !isnan(mark);
		if (range.least > 0)
			least = fmin(least, fmin(range.least, mark) / 1.1);
		most = fmax(most, fmax(range.most, mark) * 1.1);
		fprintf(
		    script, "%zu %g %g %g %g\n", line, range.median, range.least, range.most, mark);
		tics = joined(tics, ",", format("%s %zu", quoted(label), line++));
	}
	fprintf(script,
	    "END\nset ytics (%s) scale 0\nset xlabel %s\nset logscale x 2\nset key below\n"
	    "set style fill solid 0.6 noborder\n"
	    "plot [%g:%g][%zu:-1] $bars using 2:1:(1):2:($1-0.35):($1+0.35):"
	    "($2 < 1 ? %u : %u) with boxxyerror linecolor rgb variable notitle,"
	    "$bars using 2:1:3:4 with xerrorbars pointtype -1 linecolor 'black' notitle%s\n",
	    tics, quoted(chart->x_axis), least, most, count, colours[1], colours[0],
	    marked ? ", $bars using 5:1 with points pointtype 13 " MARK_STYLE
		     " title 'reported by FreeBSD'"
		   : "");
	script_draw(script, chart->name);
}

/* Where a point lies. `steps` collects the places of the strings. */
static double
place_of(const json_t *x, json_t *steps, double dodge)
{
	const char *text = json_string_value(x);

	if (text == NULL)
		return json_number_value(x);
	if (json_object_get(steps, text) == NULL)
		json_object_set_new(steps, text, json_integer((json_int_t)json_object_size(steps)));
	return number_at(steps, text) + dodge;
}

/*
 * Writes a line's points, and returns its part of the plot command. Lines that coincide stay
 * visible: each is thinner than the one under it, has other dashes, and has its points set aside.
 */
static const char *
add_line(FILE *script, const char *label, json_t *points, size_t index, size_t count, json_t *steps)
{
	double depth = count > 1 ? (double)index / (double)(count - 1) : 0.5;
	const char *colour = format("linecolor rgb %u", colours[index % COUNT_OF(colours)]);
	bool varies = false;
	json_t *point;
	size_t i;

	fprintf(script, "$line%zu << END\n", index);
	json_array_foreach (points, i, point) {
		struct range range = reading_range(json_array_get(point, 1));

		varies |= range.least < range.most;
		fprintf(script, "%g %g %g %g\n",
		    place_of(json_array_get(point, 0), steps, DODGE * (depth - 0.5)), range.median,
		    range.least, range.most);
	}
	fputs("END\n", script);
	const char *line =
	    format("$line%zu using 1:2 with linespoints %s linewidth %g dashtype %zu "
		   "pointtype %u pointsize 0.8 pointinterval %zu title %s,",
		index, colour, 3 - 2 * depth, index == 0 ? 1 : (index - 1) % 4 + 2,
		point_types[index % COUNT_OF(point_types)],
		1 + json_array_size(points) / (16 + index), quoted(label));

	if (!varies)
		return line;
	return format("$line%zu with yerrorbars %s pointtype -1 notitle, %s", index, colour, line);
}

void
plot_lines(const struct chart *chart)
{
	size_t count = json_object_size(chart->data), index = 0;
	const char *label, *parts = "", *tics = NULL;
	json_t *steps, *each;

	if (count == 0)
		return;
	FILE *script = script_begin(chart->title,
	    MAX(LINES_HEIGHT_PX,
		BAR_MARGINS_PX + (count + json_object_size(chart->marks)) * KEY_LINE_PX));

	steps = must(json_object());
	json_object_foreach (chart->data, label, each)
		parts = joined(parts, " ", add_line(script, label, each, index++, count, steps));
	index = 0;
	json_object_foreach (chart->marks, label, each)
		parts =
		    format("%s %f with lines " MARK_STYLE " linewidth 1.5 dashtype %zu title %s,",
			parts, json_number_value(each), index++ % 5 + 1, quoted(label));
	json_object_foreach (steps, label, each)
		tics = joined(tics, ",", format("%s %g", quoted(label), json_number_value(each)));
	if (tics != NULL)
		fprintf(script, "set xtics (%s)\nset xrange [-0.4:%g]\n", tics,
		    (double)json_object_size(steps) - 0.6);
	/* The unseen points keep 0 on the axes, and give them a length when every reading is 0. */
	fprintf(script,
	    "set key outside\nset xlabel %s\nset ylabel %s\nset offsets 0, 0, graph 0.05, 0\n"
	    "unset pointintervalbox\n$origin << END\n0 0\n1e-9 1e-9\nEND\n"
	    "plot %s $origin with points pointtype -1 notitle\n",
	    quoted(chart->x_axis), quoted(chart->y_axis), parts);
	script_draw(script, chart->name);
	json_decref(steps);
}
