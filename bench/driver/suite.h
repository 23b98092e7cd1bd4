/*
 * suite.h: measures rows on every contender, into the document that --json prints.
 */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "contender.h"
#include "rows.h"

/* A new document, with the "machine", "runs" and "scale". */
json_t *suite_conditions(void);
/*
 * Measures the rows that match any of `names`, and adds "allocators", "rows" and "summary" to the
 * document. Returns whether every measurement succeeded.
 */
bool suite_run(char *const *names, size_t name_count, json_t *document);
/* The same for any rows and contenders. */
bool suite_run_rows(const struct row *const *chosen, size_t count,
    const struct contenders *contenders, json_t *document);

#endif
