/*
 * virtual.h: `uma-bench replay --virtual`.
 */
#ifndef REPLAY_VIRTUAL_H
#define REPLAY_VIRTUAL_H

#include <jansson.h>
#include <stdint.h>

#include "driver/options.h"

#define VIRTUAL_CPUS_MAX 256u

extern bool replay_is_virtual;
extern const struct option_spec virtual_options[];

/* Plays the plan on libuma and its variants, and adds "virtual" to the document. */
bool virtual_run(uint32_t threads, json_t *document);
void virtual_print(json_t *document);
/* Adds a sweep's panel for each figure. */
void virtual_follow(json_t *document, json_t *panels);

#endif
