/*
 * peak.h: the most that this process has held, from counts at chosen moments and VmHWM between
 * them.
 */
#ifndef BENCH_PEAK_H
#define BENCH_PEAK_H

#include "held.h"

/* Counts now. Any thread may call it, inside malloc too. */
struct held peak_mark(void);
/* As of the last mark, with the pages that were lazy then. */
struct held peak_held(void);
/* Tells the driver the peak, and the lazy pages of `shown`, the count behind the row's value. */
void peak_report(struct held shown);

#endif
