/*
 * watch.h: one frame of uma stat --watch.
 */
#pragma once

#include "group.h"

/* `before` is NULL for the first. It shows malloc types if `parts` has them, or else zones. */
void watch_draw(const struct frame *now, const struct frame *before, unsigned parts);
