/*
 * topology.h: NUMA domains and the cache line. There is one domain until topology_publish().
 */
#pragma once

#include "base/base.h"

struct topology {
	unsigned domains;
	unsigned nodes[MAX_DOMAINS]; /* The kernel's number for each domain. */
	unsigned cache_line;
	bool is_real; /* False for a synthetic one, whose nodes the kernel does not know. */
};

extern HIDDEN _Atomic unsigned topology_domain_count;
/*
 * Set once the program makes a zone or a virtual CPU, and so may name domains. One that knows only
 * malloc expects a page to land where it is first touched, under whatever policy holds by then.
 */
extern HIDDEN _Atomic bool topology_places;

static inline unsigned
topology_domains(void)
{
	/* Pairs with topology_publish(). */
	return atomic_load_explicit(&topology_domain_count, memory_order_acquire);
}

/* Opens files: call it outside malloc. False if there is nothing to learn. */
bool topology_discover(struct topology *found);
void topology_publish(const struct topology *found);

unsigned topology_cpus(void);
unsigned topology_cache_line(void);
/* The domain of the CPU that runs the caller. A synthetic topology deals them out by `turn`. */
unsigned topology_current_domain(unsigned turn);
/* Has untouched pages land in `domain`, once `topology_places` is set. */
void topology_place(void *base, size_t bytes, unsigned domain);
