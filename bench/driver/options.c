/*
 * options.c: command-line options from tables.
 */
#include "options.h"

#include <assert.h>
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "text.h"

#define FIRST_CODE 256 /* Past every character that getopt_long() may return. */

static const struct option_spec *specs[OPTIONS_MAX];
static struct option long_options[OPTIONS_MAX + 1];
static int spec_count;

void
options_add(const struct option_spec *table)
{
	for (; table != NULL && table->name != NULL; table++, spec_count++) {
		assert(spec_count < OPTIONS_MAX);
		specs[spec_count] = table;
		long_options[spec_count] = (struct option){ .name = table->name,
			.has_arg = table->flag != NULL ? no_argument : required_argument,
			.val = FIRST_CODE + spec_count };
	}
}

static double
parse_number(const struct option_spec *spec, const char *text)
{
	bool whole = spec->count != NULL;
	char *end;
	double number = strtod(text, &end);

	if (*end != '\0' || !(number > 0 && number <= spec->most) ||
	    (whole && number != floor(number)))
		errx(EXIT_USAGE, "--%s takes a %snumber above 0 and up to %.0f, not '%s'",
		    spec->name, whole ? "whole " : "", spec->most, text);
	return number;
}

void
options_store(const struct option_spec *spec, const char *text)
{
	if (spec->flag != NULL)
		*spec->flag = true;
	else if (spec->count != NULL)
		*spec->count = (unsigned int)parse_number(spec, text);
	else if (spec->number != NULL)
		*spec->number = parse_number(spec, text);
	else if (spec->text != NULL)
		*spec->text = text;
	else if (spec->list->count < LIST_MAX)
		spec->list->items[spec->list->count++] = text;
	else
		errx(EXIT_USAGE, "--%s may be given at most %d times", spec->name, LIST_MAX);
}

int
options_parse(int argc, char **argv)
{
	for (int code; (code = getopt_long(argc, argv, "", long_options, NULL)) != -1;) {
		if (code < FIRST_CODE)
			errx(EXIT_USAGE, "see uma-bench --help");
		options_store(specs[code - FIRST_CODE], optarg);
	}
	return optind;
}

void
options_print_help(void)
{
	for (int i = 0; i < spec_count; i++)
		printf("  --%-22s %s\n",
		    format(
			"%s %s", specs[i]->name, specs[i]->flag != NULL ? "" : specs[i]->argument),
		    specs[i]->help);
}
