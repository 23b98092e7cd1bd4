/*
 * recorded.h: what the recorded program and its test agree on.
 */
#ifndef TRACE_RECORDED_H
#define TRACE_RECORDED_H

#define MARKED_SIZE ((size_t)777) /* libc asks for no such block. */
#define PRODUCERS 3u
#define INLINE_PAIRS 100u
#define ZONE_LIMIT_ITEMS 200

#endif
