/*
 * psi.h: the kernel's pressure stall information. Callable wherever cgroup.h is.
 */
#ifndef OS_PSI_H
#define OS_PSI_H

#include "cgroup.h"

/*
 * The total time for which some task has waited for memory: in the process's v2 group, or failing
 * that on the whole host. False if the kernel keeps no such count. Call cgroup_find() first.
 */
bool psi_read_stall(struct cgroup *cgroup, uint64_t *total_us);

#endif
