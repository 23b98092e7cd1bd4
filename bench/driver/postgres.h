/*
 * postgres.h: what PostgreSQL's backends hold once their connections are idle.
 */
#ifndef BENCH_POSTGRES_H
#define BENCH_POSTGRES_H

#include "measure.h"

/* What must be installed first, or NULL. */
const char *postgres_lacks(void);
/* The row's `threads` are the connections, `live` a query's rows, and `sleep_ms` the idle time. */
struct sample postgres_measure(const struct entrant *entrant);

#endif
