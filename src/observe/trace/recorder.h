/*
 * recorder.h: records calls on malloc and on zones, in the one order in which they took effect.
 *
 * A block is noted as gone before it can be reused, and as made before anyone else can know of it.
 * No call changes errno.
 */
#pragma once

#include "observe/trace/format.h"

/* Returns whether UMA_RECORD asks for a trace. Needs setup_lock. */
bool recorder_start(void);
/* `size` and `align` count only for the kinds that have them. A failed resize has size 0. */
void recorder_note(enum trace_kind kind, const void *block, size_t size, size_t align);

struct uma_zone;

/* These do nothing unless there is a trace. An allocation that failed has a NULL `item`. */
void recorder_note_item(
    enum trace_kind kind, const struct uma_zone *zone, const void *item, int flags);
void recorder_note_zone(const struct uma_zone *zone);
/* Call it before the change. `zone` is NULL for a reclaim of all. */
void recorder_note_call(const struct uma_zone *zone, enum trace_call call, size_t argument);
