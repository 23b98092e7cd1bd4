/*
 * replay.c: plans a trace once, and has the suite measure the player as it would any row.
 */
#include "replay.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common.h"
#include "driver/render.h"
#include "driver/settings.h"
#include "driver/suite.h"
#include "driver/text.h"
#include "plan.h"
#include "planner.h"
#include "rows.h"
#include "virtual.h"

/* Not in memory, since it has 24 bytes for each call. */
static FILE *
create_plan(void)
{
	const char *directory = getenv("TMPDIR") != NULL ? getenv("TMPDIR") : "/tmp";
	char *path = must(strdup(format("%s/uma-replay-XXXXXX", directory)));
	int fd = mkstemp(path);

	if (fd < 0 || unlink(path) != 0 || dup2(fd, PLAN_FD) < 0)
		err(EXIT_FAILURE, "cannot make a temporary file in %s", directory);
	close(fd);
	free(path);
	return must(fdopen(PLAN_FD, "wb"));
}

/* The name comes from the file, and goes to terminals and into JSON. */
static const char *
printable(char *text)
{
	for (char *letter = text; *letter != '\0'; letter++)
		if (*letter < ' ' || *letter > '~')
			*letter = '?';
	return text;
}

static json_t *
describe(struct reader *reader, const struct totals *totals)
{
	json_t *trace = must(json_pack("{sI ss sI sb sI sI sI sI sI sI sI}", "version",
	    (json_int_t)reader->header.version, "program", printable(reader->header.program), "pid",
	    (json_int_t)reader->header.pid, "complete", reader->ending == ENDING_WHOLE, "threads",
	    (json_int_t)reader->threads, "allocations", (json_int_t)totals->allocations, "resizes",
	    (json_int_t)totals->resizes, "frees", (json_int_t)totals->frees, "cross_thread_frees",
	    (json_int_t)totals->cross_thread_frees, "unknown_frees",
	    (json_int_t)totals->unknown_frees, "peak_live_bytes",
	    (json_int_t)totals->peak_live_bytes));

	if (totals->zones != 0)
		json_object_update(trace,
		    must(json_pack("{sI sI sI sI}", "zones", (json_int_t)totals->zones,
			"zone_allocations", (json_int_t)totals->zone_allocations, "zone_frees",
			(json_int_t)totals->zone_frees, "zone_failures",
			(json_int_t)totals->zone_failures)));
	return trace;
}

static void
warn_unless_whole(const struct reader *reader, const struct totals *totals)
{
	const char *why = reader->ending == ENDING_STOPPED
	    ? format("recording stopped: %s", strerror(reader->error))
	    : "the program was killed or left by exec or _exit, or the file is truncated";

	if (reader->ending != ENDING_WHOLE)
		warnx("%s was cut short (%s); replaying the %" PRIu64 " calls up to the cut",
		    reader->path, why,
		    totals->allocations + totals->resizes + totals->frees +
			totals->zone_allocations + totals->zone_frees);
}

bool
replay_run(const char *path, json_t *document)
{
	struct row row = { "replay/trace", .worker = "player" };
	const uint64_t memory = installed_bytes();
	struct contenders contenders;
	struct reader reader;

	if (!replay_is_virtual)
		contenders_choose(&contenders);
	reader_open(&reader, path);
	const struct totals totals = planner_run(&reader, create_plan());

	warn_unless_whole(&reader, &totals);
	if (totals.peak_live_bytes > memory)
		errx(EXIT_FAILURE,
		    "%s: a replay would touch %" PRIu64
		    " MiB at once, and this machine has %" PRIu64,
		    path, totals.peak_live_bytes / MIB, memory / MIB);
	json_object_set_new(document, "trace", describe(&reader, &totals));
	if (replay_is_virtual)
		return virtual_run(reader.threads, document);
	if (totals.zones != 0)
		row.uma_worker = "player-zone";
	return suite_run_rows((const struct row *[]){ &row }, 1, &contenders, document);
}

void
replay_print(json_t *document)
{
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(document, "trace"), key, value) {
		printf("%s%-19s ", settings.markdown ? "- " : "", key);
		json_dumpf(value, stdout, JSON_ENCODE_ANY);
		putchar('\n');
	}
	putchar('\n');
	if (replay_is_virtual)
		virtual_print(document);
	else
		render_tables(document);
}
