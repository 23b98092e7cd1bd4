/*
 * cost.c: libuma as it is, and while uma stat watches it.
 */
#include "driver/paths.h"
#include "driver/render.h"
#include "driver/scenario.h"
#include "driver/suite.h"
#include "driver/sweep.h"
#include "driver/text.h"
#include "rows.h"

static bool
run(json_t *results)
{
	static const char *const names[] = { "burst/64", "replace/small", "cross/256", "threads/2",
		"redis/mixed", "lua/trees" };
	const struct row *chosen[COUNT_OF(names)];
	struct contenders contenders;

	contenders_choose_libuma(&contenders);
	struct contender watched = contenders.items[0];

	watched.name = "watched";
	watched.preload = format("%s:%s", helper_path("libwatch.so"), watched.preload);
	contenders = (struct contenders){ .count = 2, .items = { contenders.items[0], watched } };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		chosen[i] = row_find(names[i]);
	json_object_update(results, suite_conditions());
	return suite_run_rows(chosen, COUNT_OF(chosen), &contenders, results);
}

SCENARIO(.name = "stats-cost", .summary = "libuma, alone and under uma stat --watch", .run = run,
    .print = render_tables, .follow = sweep_follow_rows);
