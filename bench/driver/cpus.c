/*
 * cpus.c: the machine's topology, through hwloc. Workers get only the list, to stay small.
 */
#include "cpus.h"

#include <err.h>
#include <hwloc.h>

#include "text.h"

static hwloc_topology_t topology;
static hwloc_obj_t *order;
static unsigned int count;

void
cpus_init(void)
{
	/* The restriction keeps to the CPUs that taskset or a container allows. */
	if (hwloc_topology_init(&topology) != 0 ||
	    hwloc_topology_set_flags(topology,
		HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) !=
		0 ||
	    hwloc_topology_load(topology) != 0)
		err(EXIT_FAILURE, "hwloc cannot read the topology");
	unsigned int total = (unsigned int)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);

	order = must(calloc(total, sizeof(*order)));
	for (unsigned int rank = 0; count < total; rank++) {
		for (unsigned int i = 0; i < total; i++) {
			hwloc_obj_t cpu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i);

			if (cpu->sibling_rank == rank)
				order[count++] = cpu;
		}
	}
}

const char *
cpus_list(void)
{
	static const char *list;

	if (list == NULL) {
		list = format("%u", order[0]->os_index);
		for (unsigned int i = 1; i < count; i++)
			list = format("%s,%u", list, order[i]->os_index);
	}
	return list;
}

void
cpus_bind(enum placement placement)
{
	hwloc_obj_t place = placement == PLACE_ANYWHERE
	    ? hwloc_get_root_obj(topology)
	    : order[(placement - PLACE_FIRST_CPU) % count];

	if (hwloc_set_cpubind(topology, place->cpuset, HWLOC_CPUBIND_THREAD) != 0)
		err(EXIT_FAILURE, "cannot bind to a CPU");
}

json_t *
cpus_describe(void)
{
	hwloc_obj_t root = hwloc_get_root_obj(topology);
	hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
	const char *model =
	    hwloc_obj_get_info_by_name(package != NULL ? package : root, "CPUModel");
	const char *kernel = hwloc_obj_get_info_by_name(root, "OSRelease");

	return must(json_pack("{ss si ss}", "processor", model != NULL ? model : "unknown", "cpus",
	    (int)count, "kernel", kernel != NULL ? kernel : "unknown"));
}
