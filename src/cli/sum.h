/*
 * sum.h: several readings as one.
 */
#pragma once

#include "target.h"

/*
 * Zones of one name and size become one, as do types of one name, even within a reading. The sum
 * has no caches, and its types' classes are this build's. The caller frees it.
 */
struct uma_snapshot *sum_readings(const struct reading *readings, size_t count);
