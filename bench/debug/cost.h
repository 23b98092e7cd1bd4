/*
 * cost.h: the scenario that sets debug mode against AddressSanitizer.
 */
#ifndef BENCH_DEBUG_COST_H
#define BENCH_DEBUG_COST_H

#include "driver/scenario.h"

extern const struct scenario debug_cost_scenario;

#endif
