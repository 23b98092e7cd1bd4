/*
 * lab.h: the policy lab's scenarios. docs/policies.md has their questions and their answers.
 */
#ifndef BENCH_LAB_H
#define BENCH_LAB_H

#include "scenario.h"

extern const struct scenario lab_bucket_reuse, lab_back_pressure, lab_large_alloc, lab_scaling;

#endif
