/*
 * json.h: a reading as one line of JSON, with FreeBSD's key names.
 */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include "target.h"

/* `parts` is a sum of enum uma_print. */
void json_print_reading(const struct reading *reading, unsigned parts);

#endif
