/*
 * replay.h: `uma-bench replay`.
 */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include <jansson.h>

/* Plays a trace on every contender, and adds "trace" and the suite's results to the document. */
bool replay_run(const char *path, json_t *document);
void replay_print(json_t *document);

#endif
