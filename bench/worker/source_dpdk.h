/*
 * source_dpdk.h: items from an rte_mempool with the largest per-core cache. See source_malloc.h.
 */
#ifndef BENCH_SOURCE_H
#define BENCH_SOURCE_H

#include <pthread.h>
#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_mempool.h>
#include <rte_version.h>

#include "worker.h"

#define MEMPOOL_ITEMS 4095 /* Covers the largest live set, a full queue and two caches. */

typedef struct rte_mempool *source_t;

static inline source_t
source_open(const struct load *load)
{
	char *words[] = { "worker", "--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "-m",
		"64", "--log-level", "error", "--lcores", NULL };
	char lcores[32];
	cpu_set_t allowed;

	/* One lcore, so that DPDK starts no threads. It pins the caller, which is undone. */
	snprintf(lcores, sizeof(lcores), "0@%d", sched_getcpu());
	words[COUNT_OF(words) - 1] = lcores;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	if (rte_eal_init(COUNT_OF(words), words) < 0)
		fail("DPDK did not start");
	sched_setaffinity(0, sizeof(allowed), &allowed);
	report_version(rte_version());
	struct rte_mempool *pool = rte_mempool_create("bench", MEMPOOL_ITEMS,
	    (unsigned int)load->size, RTE_MEMPOOL_CACHE_MAX_SIZE, 0, NULL, NULL, NULL, NULL,
	    SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	if (pool == NULL)
		fail("rte_mempool_create failed");
	return pool;
}

/* A thread without an lcore would have no cache. */
ALWAYS_INLINE void
source_attach(void)
{
	if (rte_lcore_id() == LCORE_ID_ANY && rte_thread_register() != 0)
		fail("rte_thread_register failed");
}

ALWAYS_INLINE void *
source_get(source_t pool, size_t size)
{
	void *item;

	(void)size;
	return rte_mempool_get(pool, &item) == 0 ? item : NULL;
}

ALWAYS_INLINE void
source_put(source_t pool, void *item)
{
	rte_mempool_put(pool, item);
}

ALWAYS_INLINE bool
source_get_batch(source_t pool, void **items, size_t count, size_t size)
{
	(void)size;
	return rte_mempool_get_bulk(pool, items, (unsigned int)count) == 0;
}

ALWAYS_INLINE void
source_put_batch(source_t pool, void **items, size_t count)
{
	rte_mempool_put_bulk(pool, items, (unsigned int)count);
}

#endif
