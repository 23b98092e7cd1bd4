/*
 * run.h: runs uma-bench from a test.
 */
#ifndef TEST_BENCH_RUN_H
#define TEST_BENCH_RUN_H

#include "process.h"
#include "settings.h"
#include "support/test.h"

#define USAGE 2
#define ARGV(...) ((const char *const[]){ BENCH, __VA_ARGS__, NULL })

/* Runs uma-bench, whose JSON may be longer than child_exec() keeps. */
static inline json_t *
run_for_json(const char *const *argv, bool succeeds)
{
	struct process process = {};

	words_add(&process.argv, argv);
	WORDS_ADD(&process.argv, "--json");
	settings.verbose = true; /* Its complaints say why a test failed. */
	assert_int_equal(process_run(&process), succeeds);
	json_t *document = json_loads(process.report, JSON_REJECT_DUPLICATES, NULL);

	assert_non_null(document);
	return document;
}

#endif
