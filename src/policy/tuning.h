/*
 * tuning.h: every constant that is a matter of tuning, with its reason. A share is a divisor: 8 is
 * an eighth. Names such as server/sessions are uma-bench's rows.
 */
#ifndef UMA_POLICY_TUNING_H
#define UMA_POLICY_TUNING_H

#include "base/base.h"

/* clang-format off */

/* Bucket sizes. */
#define FETCHES_PER_GROWTH 4		/* One trip to the zone may be chance; four are traffic. */
#define SWAPS_PER_GROWTH 13		/* A prime, so that no zone always misses its turn. */
#define GROWTH_BUDGET_SHARE 3		/* Of keep_free, as fast paths fill grown buckets unseen. */
#define CHEAP_BUCKET_BYTES (16 * KIB)	/* Too little to ask whether the thread is in a hurry. */
#define REFILLS_PER_PACE 8		/* Spreads the cost of reading the fine clock. */
#define LEISURELY_REFILL_US 10		/* Refills this far apart cost about 1% of the time. */
#define WARM_UP_REFILLS 512		/* No bucket spares a new thread these: server/sessions. */
#define RAMP_SHARE 4			/* Of what a CPU holds: the most that an import wastes. */
#define RAMP_BYTES (64 * KIB)		/* Up to a slab, an import may exceed the bucket size. */
#define BUCKET_ZONE_START_BYTES (2 * KIB) /* Idle threads keep their buckets of buckets, */
#define BUCKET_ZONE_MAX_BYTES (32 * KIB) /* so these stay small. */

/* The bucket cache. */
#define LEAST_UNSORTED_BYTES KIB	/* Such items share no lines, so their order is harmless. */

/* Pressure. */
#define LOW_ROOM_SHARE 8		/* Of the limit; each halving of that is a level more. */
#define STALLED_PERCENTS { 2, 10, 30 }	/* Where each level begins: noticeable, slow, thrashing. */

/* clang-format on */

#endif
