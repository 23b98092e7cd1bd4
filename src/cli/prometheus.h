/*
 * prometheus.h: readings in Prometheus's text format.
 */
#pragma once

#include "group.h"

/* `parts` is a sum of enum uma_print. */
void prometheus_print(const struct frame *frame, unsigned parts);
