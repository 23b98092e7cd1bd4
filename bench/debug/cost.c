/*
 * cost.c: the real programs in debug mode, and on a preloaded libasan. They cannot be rebuilt, so
 * AddressSanitizer checks only their calls to libc, and costs less than it would in earnest.
 */
#include <err.h>
#include <string.h>

#include "driver/charts.h"
#include "driver/document.h"
#include "driver/paths.h"
#include "driver/plot.h"
#include "driver/render.h"
#include "driver/scenario.h"
#include "driver/suite.h"
#include "driver/sweep.h"
#include "driver/text.h"
#include "rows.h"

/* NULL unless gcc knows where it is. */
static const char *
find_libasan(void)
{
	struct process process = {};

	if (program_path("gcc") == NULL)
		return NULL;
	WORDS_ADD(&process.argv, program_path("gcc"), "-print-file-name=libasan.so");
	if (!process_run(&process) || process.report[0] != '/')
		return NULL;
	return format("%.*s", (int)strcspn(process.report, "\n"), process.report);
}

static struct contender
variant(struct contender libuma, const char *name, const char *conf, enum role role)
{
	libuma.name = name;
	libuma.role = role;
	return contender_with_conf(libuma, conf);
}

static bool
run(json_t *results)
{
	const char *libasan = find_libasan();
	const struct row *chosen[row_count];
	struct contenders contenders;
	size_t count = 0;

	if (libasan == NULL) {
		warnx("debug-cost needs gcc and its libasan");
		return false;
	}
	contenders_choose_libuma(&contenders);
	const struct contender libuma = contenders.items[0];

	contenders = (struct contenders){ .count = 3,
		.items = { variant(libuma, "debug", "debug=on", ROLE_LIBUMA),
		    { .name = "asan",
			.role = ROLE_PEER,
			.version = "gcc's libasan, preloaded into programs built without it",
			.preload = format("%s:%s", helper_path("libasan_options.so"), libasan),
			.malloc_file = libasan },
		    variant(libuma, "off", "debug=off", ROLE_REFERENCE) } };
	for (size_t i = 0; i < row_count; i++)
		if (row_matches(&rows[i], "programs"))
			chosen[count++] = &rows[i];
	json_object_update(results, suite_conditions());
	return suite_run_rows(chosen, count, &contenders, results);
}

static void
plot(json_t *results)
{
	json_t *ratios = must(json_object()), *row;
	size_t i;

	json_array_foreach (json_object_get(results, "rows"), i, row)
		json_object_set_new(
		    ratios, text_at(row, "name"), charts_speedup(row, "debug", "asan"));
	plot_ratios(&(struct chart){ "debug-cost", "debug=on against a preloaded AddressSanitizer",
	    "AddressSanitizer's median over libuma's (more is better)", .data = ratios });
	json_decref(ratios);
}

SCENARIO(.name = "debug-cost",
    .summary = "the programs with debug=on, against a preloaded AddressSanitizer", .run = run,
    .print = render_tables, .plot = plot, .follow = sweep_follow_rows);
