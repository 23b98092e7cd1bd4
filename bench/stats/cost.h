/*
 * cost.h: the scenario that measures what statistics cost.
 */
#ifndef BENCH_STATS_COST_H
#define BENCH_STATS_COST_H

#include "driver/scenario.h"

extern const struct scenario stats_cost_scenario;

#endif
