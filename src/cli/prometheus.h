/*
 * prometheus.h: readings in Prometheus's text format.
 */
#ifndef CLI_PROMETHEUS_H
#define CLI_PROMETHEUS_H

#include "group.h"

/* `parts` is a sum of enum uma_print. */
void prometheus_print(const struct frame *frame, unsigned parts);

#endif
