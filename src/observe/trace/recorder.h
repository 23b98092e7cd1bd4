/*
 * recorder.h: records the malloc family's calls, in the one order in which they took effect.
 *
 * A block is noted as gone before it can be reused, and as made before anyone else can know of it.
 * No call changes errno.
 */
#ifndef UMA_TRACE_RECORDER_H
#define UMA_TRACE_RECORDER_H

#include <stdbool.h>

#include "observe/trace/format.h"

/* Returns whether UMA_RECORD asks for a trace. Needs setup_lock. */
bool recorder_start(void);
/* `size` and `align` count only for the kinds that have them. A failed resize has size 0. */
void recorder_note(enum trace_kind kind, const void *block, size_t size, size_t align);

#endif
