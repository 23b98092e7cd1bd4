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
#include <sys/stat.h>
#include <unistd.h>

#include "paths.h"
#include "process.h"
#include "settings.h"
#include "text.h"

#define WIDTH_PX 900
#define LINES_HEIGHT_PX 450
#define BAR_HEIGHT_PX 18
#define BAR_MARGINS_PX 120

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
	struct process gnuplot = { 0 };

	for (char *slash; (slash = strchr(file, '/')) != NULL;)
		*slash = '-';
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
plot_ratios(const char *name, const char *title, const char *axis, json_t *ratios)
{
	size_t count = json_object_size(ratios), line = 0;
	double least = 0.5, most = 2;
	const char *label;
	json_t *ratio;

	if (count == 0)
		return;
	FILE *script = script_begin(title, BAR_MARGINS_PX + count * BAR_HEIGHT_PX);

	fputs("set ytics () scale 0\n", script);
	json_object_foreach (ratios, label, ratio)
		fprintf(script, "set ytics add (%s %zu)\n", quoted(label), line++);
	fputs("$bars << END\n", script);
	json_object_foreach (ratios, label, ratio) {
		least = fmin(least, json_number_value(ratio) / 1.1);
		most = fmax(most, json_number_value(ratio) * 1.1);
		fprintf(script, "%g\n", json_number_value(ratio));
	}
	fprintf(script,
	    "END\nset xlabel %s\nset logscale x 2\nset style fill solid\n"
	    "plot [%g:%g][%zu:-1] $bars using 1:0:(1):1:($0-0.35):($0+0.35):"
	    "($1 < 1 ? 0xd55e00 : 0x0072b2) with boxxyerror linecolor rgb variable notitle\n",
	    quoted(axis), least, most, count);
	script_draw(script, name);
}

void
plot_lines(
    const char *name, const char *title, const char *x_axis, const char *y_axis, json_t *series)
{
	const char *label, *command = "plot [0:][0:]";
	json_t *points, *point;
	size_t i, count = 0;

	if (json_object_size(series) == 0)
		return;
	FILE *script = script_begin(title, LINES_HEIGHT_PX);

	json_object_foreach (series, label, points) {
		fprintf(script, "$line%zu << END\n", count);
		json_array_foreach (points, i, point)
			fprintf(script, "%g %g\n", json_number_value(json_array_get(point, 0)),
			    json_number_value(json_array_get(point, 1)));
		fputs("END\n", script);
		command = format("%s $line%zu with lines linewidth 2 title %s,", command, count++,
		    quoted(label));
	}
	fprintf(script, "set key outside\nset xlabel %s\nset ylabel %s\n%s\n", quoted(x_axis),
	    quoted(y_axis), command);
	script_draw(script, name);
}
