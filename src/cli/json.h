/*
 * json.h: a frame as one line of JSON, with FreeBSD's key names.
 */
#pragma once

#include "group.h"

/* `parts` is a sum of enum uma_print. */
void json_print_frame(const struct frame *frame, unsigned parts);
