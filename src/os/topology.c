/*
 * topology.c: NUMA domains and the cache line, from hwloc. It is opened with dlopen(), so that a
 * machine with one node never loads it.
 */
#include "os/topology.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "os/conf.h"
#include "os/os.h"
#include "os/report.h"

_Atomic unsigned topology_domain_count = 1;
static struct topology topology; /* Constant once published. */

#ifdef UMA_HAVE_HWLOC
#include <dlfcn.h>
#include <hwloc.h>

#define HWLOC_LIBRARY "libhwloc.so.15" /* The ABI of all of hwloc 2. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration. */
#define IMPORT(library, name) __typeof__(name) *name##_ = (__typeof__(name) *)dlsym(library, #name)

static bool
ask_hwloc(struct topology *found)
{
	void *library = dlopen(HWLOC_LIBRARY, RTLD_NOW | RTLD_LOCAL);
	hwloc_topology_t machine;

	if (library == NULL)
		return false;
	IMPORT(library, hwloc_topology_init);
	IMPORT(library, hwloc_topology_set_flags);
	IMPORT(library, hwloc_topology_load);
	IMPORT(library, hwloc_topology_is_thissystem);
	IMPORT(library, hwloc_topology_destroy);
	IMPORT(library, hwloc_get_type_depth);
	IMPORT(library, hwloc_get_obj_by_depth);

	if (hwloc_topology_init_(&machine) != 0)
		return false;
	/* Or the load would move the calling thread to each CPU in turn. */
	hwloc_topology_set_flags_(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
	if (hwloc_topology_load_(machine) == 0) {
		hwloc_obj_t node = hwloc_get_obj_by_depth_(machine, HWLOC_TYPE_DEPTH_NUMANODE, 0);
		hwloc_obj_t cache = hwloc_get_obj_by_depth_(
		    machine, hwloc_get_type_depth_(machine, HWLOC_OBJ_L1CACHE), 0);

		for (; node != NULL && found->domains < MAX_DOMAINS; node = node->next_cousin)
			found->nodes[found->domains++] = node->os_index;
		if (cache != NULL && is_power_of_two(cache->attr->cache.linesize))
			found->cache_line = cache->attr->cache.linesize;
		found->is_real = hwloc_topology_is_thissystem_(machine);
	}
	hwloc_topology_destroy_(machine);
	return found->domains > 0;
}
#else
static bool
ask_hwloc(struct topology *found)
{
	(void)found;
	return false;
}
#endif

bool
topology_discover(struct topology *found)
{
	/* hwloc obeys the environment, which a privileged program must not. */
	if (conf.numa == NUMA_OFF || !conf.extras || getauxval(AT_SECURE) != 0)
		return false;
	if (conf.numa == NUMA_AUTO && getenv("HWLOC_SYNTHETIC") == NULL &&
	    getenv("HWLOC_XMLFILE") == NULL && !os_has_several_nodes())
		return false;
	*found = (struct topology){ 0 };
	if (ask_hwloc(found))
		return true;
	if (conf.numa == NUMA_ON)
		report("uma: numa=on needs hwloc, at build time and now; using one domain");
	return false;
}

void
topology_publish(const struct topology *found)
{
	topology = *found;
	atomic_store_explicit(&topology_domain_count, found->domains, memory_order_release);
}

unsigned
topology_cpus(void)
{
	static _Atomic unsigned count;

	if (peek(&count) == 0)
		poke(&count, conf.cpus != 0 ? (unsigned)conf.cpus : os_cpu_count());
	return peek(&count);
}

unsigned
topology_cache_line(void)
{
	return topology.cache_line != 0 ? topology.cache_line : CACHE_LINE;
}

unsigned
topology_current_domain(unsigned turn)
{
	unsigned domains = topology_domains();

	if (domains <= 1)
		return 0;
	if (!topology.is_real)
		return turn % domains;
	unsigned node = os_current_node();

	for (unsigned domain = 0; domain < domains; domain++)
		if (topology.nodes[domain] == node)
			return domain;
	return node % domains;
}

void
topology_place(void *base, size_t bytes, unsigned domain)
{
	if (topology_domains() > 1 && topology.is_real)
		os_prefer_node(base, bytes, topology.nodes[domain]);
}
