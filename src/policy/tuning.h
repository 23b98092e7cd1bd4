/*
 * tuning.h: every constant that is a matter of tuning, with its reason. A share is a divisor: 8 is
 * an eighth. Names such as server/sessions are uma-bench's rows.
 */
#pragma once

#include "base/base.h"

/* clang-format off */

/* Bucket sizes. */
#define FETCHES_PER_GROWTH 4             /* One trip to the zone may be chance; four are traffic. */
#define SWAPS_PER_GROWTH 13              /* A prime, so that no zone always misses its turn. */
#define GROWTH_BUDGET_SHARE 3 /* Of keep_free, as fast paths fill grown buckets unseen. */
#define GROWTH_HEAP_SHARE 8              /* And of the heap, or caches would be most of a small one, */
#define LEAST_GROWTH_BUDGET_BYTES MIB    /* but a few busy zones always grow. */
#define CHEAP_BUCKET_BYTES (16 * KIB)    /* Too little to ask whether the thread is in a hurry. */
#define REFILLS_PER_PACE 8               /* Spreads the cost of reading the fine clock. */
#define RARE_REFILL_US 10           /* Refills this far apart cost about 1% of the time. */
#define WARM_UP_REFILLS 512              /* No bucket spares a new thread these: server/sessions. */
#define RAMP_SHARE 4                     /* Of what a CPU holds: the most that an import wastes. */
#define RAMP_BYTES (64 * KIB)            /* Up to a slab, an import may exceed the bucket size. */
#define BUCKET_ZONE_START_BYTES (2 * KIB) /* Idle threads keep their buckets of buckets, */
#define BUCKET_ZONE_MAX_BYTES (32 * KIB) /* so these stay small. */

/* The bucket cache. */
#define LEAST_UNSORTED_BYTES KIB /* Such items share no lines, so their order is harmless. */
#define RETIRED_PER_POLL 8               /* A poll interrupts every thread, so buckets share it. */
#define MOST_RETIRED (4 * RETIRED_PER_POLL) /* Beyond a few polls' worth, a free must drain them. */
#define PERIODS_BEFORE_TRIM 45           /* FreeBSD's: a surplus goes after a quarter of an hour. */
#define SURPLUS_INERTIA 256              /* FreeBSD's: the periods over which it is averaged. */

/* Slabs. */
#define KERNEL_SLAB_USE_PERCENT 90	/* FreeBSD enlarges a slab until items fill this much. */

/* Pressure. */
#define LOW_ROOM_SHARE 8                 /* Of the limit; each halving of that is a level more. */
#define STALLED_PERCENTS { 2, 10, 30 }   /* Where each level begins: noticeable, slow, thrashing. */
#define GAUGE_ROOM_SHARE 8               /* Of its room: growth before the cgroup is read again, */
#define GAUGE_LEAST_BYTES (256 * KIB)    /* but a reading opens files, */
#define GAUGE_MOST_BYTES (64 * MIB)      /* and other processes use the room too. */
#define GAUGE_FIRST_BYTES (4 * MIB)      /* A smaller program never reads it. */
#define FIND_INTERVAL_MS 30000           /* Finding the cgroup again means reading every mount. */
#define MOST_RECLAIM_ATTEMPTS 64 /* Other threads may use up the room that a reclaim makes. */
#define WAIT_FOR_OTHERS_MS 200 /* A reclaiming thread may be waiting for the caller's lock. */
#define TRADED_SHARE 128                 /* Of memory_limit: saves 4 faults in 5 on large-alloc. */

/* Limits. */
#define ADMISSIONS_PER_RECALL 128        /* A recall interrupts every thread; these repay it. */
#define ROOM_SHARE_TO_LOOSEN 8           /* With less room, caches would meet the limit again. */
#define FIRST_NAP_US 1000                /* No free wakes a sleeper for what a holder keeps, */
#define LONGEST_NAP_US 256000            /* so it looks again, ever more rarely. */
#define TRANSIT_PATIENCE_MS 1000 /* A thread in transit may be waiting for the caller's lock. */
#define BUDGET_POLL_US 2000              /* Frees on the fast path wake no M_WAITOK caller. */
#define ITEMS_TO_ACQUIT 1024             /* Also the most that an innocent zone loses to recalls. */

/* Threads. */
#define FIRST_ALLOWANCE_BYTES MIB        /* A short thread frees less, and never weighs the heap. */
#define SHARED_ALLOWANCE_BYTES MIB       /* The same, for all threads without a virtual CPU. */
#define REFILLS_PER_DOMAIN_CHECK 64 /* Threads change nodes far more rarely than they refill. */
#define MOST_WARM_SPARES 256             /* With more a crowd is leaving, and tables go at once. */
#define CPUS_PER_GROUP 8u                /* So many share a lock, and one bucket cache's bounds. */

/* Slabs. */
#define SLAB_WASTE_SHARE 32              /* A slab grows until only this is left over, */
#define MOST_SLAB_STEPS 16               /* or so often, since one item can pin it. */
#define SMALL_SLAB_BYTES (64 * KIB) /* A zone without buckets keeps one, or makes one an item. */
#define DENSE_KEG_SLABS 2                /* With fewer, a keg may never fill its next slab. */
#define SCATTERED_AT_ONCE 128            /* Looked up with no lock held: order/random. */
#define LEAST_NEIGHBOURS 16              /* Fewer are not worth a lock of their own. */
#define LEAST_UNUSED_BYTES (512 * KIB) /* Hollowing splits huge pages, so unasked it needs this, */
#define LEAST_UNUSED_SHARE 4             /* and this share of the keg, */
#define LEAST_UNUSED_SHARE_OF_PAGES 10   /* or this where every free item has a page to give. */

/* malloc. */
#define ZEROED_IN_POOL_BYTES (30 * KIB)  /* A class. Above it, the pool knows which pages are zero. */
#define GROW_IN_POOL_BYTES (64 * KIB)    /* In the pool, a block can go on growing in place. */
#define REALLOC_SLACK_SHARE 8 /* For a block that creeps up; as much as a class wastes. */
#define REALLOC_ROOM_SHARE 16            /* Of what memory_limit leaves: larger blocks get none. */
#define SPARSE_COPY_BYTES (128 * KIB) /* From here glibc moves pages, and untouched ones stay so. */
#define MOVE_STEP_BYTES (4 * MIB)        /* Old pages go in such steps, so no two copies exist. */
#define LEAST_TAIL_BYTES (64 * KIB)      /* A shorter tail is not worth a call to the pool. */
#define PURGE_TO_CLEAR_BYTES (256 * KIB) /* Mostly zero, this is cheaper to purge than to read. */
#define ZERO_PROBES 5                    /* Pages read to tell that; odd, for a majority. */

/* The pool. */
#define TRIES_PER_BIN 8                  /* Bounds the search for an aligned run. */
#define LEAST_GROWTH_BYTES (4 * MIB)     /* The heap maps a quarter more: enough for few calls, */
#define MOST_GROWTH_BYTES (32 * MIB)     /* and little enough for a limit on address space. */
#define HOLE_SHARE 8                     /* Passing more clean runs by would use up addresses. */
#define SMALL_HEAP_BYTES (8 * MIB)       /* In such a heap, no waste is worth a page fault. */
#define HUGE_LEAST_HEAP_BYTES (4 * MIB)  /* Or one huge page would be much of the heap. */
#define HUGE_LEAST_ROOM_BYTES (16 * MIB) /* Or unasked pages would crowd memory_limit. */
#define MOST_BYTES_PER_LOCK (4 * MIB)    /* The arena stays locked during a purge. */
#define LEAST_UNMAP_BYTES (64 * MIB) /* Over a step of growth; few holes for vm.max_map_count. */
#define FRAGMENT_SHARE 4                 /* Of its swing: a busy arena needs its fragments too. */
#define LARGEST_RUNS 64                  /* Further down, most runs are lazy already. */
#define KEPT_META_BYTES (256 * KIB)      /* A few sheets, so that records do not fault each time. */

/* Bets on warm pages. */
#define FIRST_CREDIT_BYTES (8 * MIB)     /* What a program that touches nothing can lose. */
#define INTEREST_SHARE 12                /* Of touched bytes: bounds the losses after that. */
#define MOST_CREDIT_HEAP_SHARE 16        /* A long dense past must not pay for a sparse future. */
#define DENSE_PROBES (OS_TOUCHED_ALL * 13 / 16) /* Leaves room for a block's unused end. */
#define RIPE_BYTES MIB                   /* Growth by which a sampled slab has been handed out. */
#define COLD_WINDOW_BYTES (128 * KIB) /* A block can be its own sample, by so many cold bytes, */
#define LEAST_WINDOWED_BYTES (4 * MIB) /* if above this, so that most regions stay huge. */
#define RIPE_MS 100                      /* The thread that has the sample may not have run yet. */
#define MOST_SKIPS 16                    /* Measuring costs page tables, so sparse kinds skip it. */

/* Free memory. */
#define TICK_MS 2000                     /* Four ticks empty every layer within ten seconds. */
#define QUICK_REUSE_MS 2000              /* Pages that come back later would have gone at a tick. */
#define LEAST_ALLOWANCE_SHARE 32         /* Of keep_free: a thread weighs the heap no more often. */
#define UNSEEN_LIVE_SHARE 16             /* Of live bytes: nor more often than this, given room. */
#define KEEP_SLACK_SHARE 8               /* Of keep_free: left unused, or each free would purge. */
#define PEAK_GAP_SHARE 8                 /* Of the peak in use: gaps that a lazy surplus may cover. */
#define LOOSE_ITEM_BYTES (128 * KIB)     /* glibc unmaps such blocks, so they count in any slab. */
#define FIRST_GROWTH_STEP_BYTES (2 * MIB) /* A smaller program never sweeps. */
#define LEAST_SWEEP_STEP_BYTES MIB       /* A sweep costs far less than faulting in this, */
#define SWEEP_STEP_HEAP_SHARE 128        /* or this share of the heap. */
#define LEAST_LOOSE_BYTES MIB /* Free pages in a keg's slabs pay for growth beyond this, */
#define LOOSE_HEAP_SHARE 64              /* and this share of the heap. */
#define LEAST_STRANDED_BYTES (8 * MIB)   /* Other threads' idle items pay for it beyond this, */
#define STRANDED_HEAP_SHARE 16           /* and this share. */
/* Its faults cost what robbing a cache does: threads/256. */
#define WORTHWHILE_CACHE_BYTES (8 * KIB)
#define REST_US_PER_VISIT 4 /* Keeps robbing and refills to a few percent of the time, */
#define LEAST_REST_US 100                /* however few the caches. */

/* Stalls. */
#define SLICE_US 3000 /* Of one call's reclaim; about a scheduler's time slice. */
#define BUCKETS_PER_SLICE 64             /* Gathered under a lock and freed later, so these are */
#define SLABS_PER_SLICE 1024             /* counted instead of timed. */
#define SLABS_PER_LOCK 4                 /* Each is purged with the keg locked. */
#define TRIM_INTERVAL_US 20000           /* Some programs call malloc_trim() after every request. */
#define BURST_TRIMS 32                   /* One that calls it now and then always gets it. */
#define TRIM_WORTHWHILE_BYTES (4 * MIB)  /* Worth interrupting every thread for. */

/* Profiling. */
#define SAMPLE_BURST_US 250000 /* A thread may take this much of profile_pace at once. */
#define SAMPLES_PER_HALVING 8 /* Or between two ticks of the clock a rate would fall too far. */
#define SAMPLE_RECOVERY_MS 100 /* Undoes one halving, so a busy size gets 80 samples a second. */
#define SAMPLE_GROWTH_BYTES_PER_MS (16 * KIB) /* A leak pays for 63 times as much in temporaries. */
#define CALLS_PER_RECOVERY 8 /* Spreads the cost of reading the clock for that. */
#define SAMPLED_IN_PLACE_BYTES (4 * KIB) /* Filling one costs far more than its slower free. */
#define SAMPLES_BEFORE_THINNING 16384 /* Twice this many live ones tell a heap to half a percent. */

/* clang-format on */
