/*
 * print.h: a snapshot as text. It may have come from another process, so names are cleaned.
 */
#pragma once

#include <uma/stats.h>

#include "observe/stats/text.h"

/*
 * `parts` is a sum of enum uma_print. `class_sizes` has a size for each bit of a type's `classes`,
 * or is NULL if they are this build's.
 */
bool print_snapshot(
    const struct uma_snapshot *snapshot, const uint64_t *class_sizes, FILE *stream, unsigned parts);
/*
 * The zones in vmstat's order: cache zones, then each keg's, with its primary last. The list ends
 * with NULL, and the caller frees it. NULL if there is no memory.
 */
const struct uma_zone_stats **print_order(const struct uma_snapshot *snapshot);
/* The next size of block that a type has used, from class `*index` on; 0 after the last. */
size_t print_next_class(
    const struct uma_type_stats *type, const uint64_t *class_sizes, size_t *index);
/* As "large-512K", for blocks of up to that size. */
struct text print_large_name(const struct uma_large_stats *row);
const char *print_pressure_name(uint32_t level);

/* kegs.c */
void print_kegs(
    const struct uma_snapshot *snapshot, const struct uma_zone_stats *const *zones, FILE *stream);
