/*
 * psi.h: the kernel's pressure stall information. Callable wherever cgroup.h is.
 */
#ifndef OS_PSI_H
#define OS_PSI_H

#include "cgroup.h"

/*
 * The time for which some task has waited for memory since the last call: in the process's v2
 * group, or failing that on the whole host. It is 0 if the last call read another group's count, or
 * none. False if the kernel keeps no such count. Call cgroup_find() first.
 */
bool psi_read_stall(struct cgroup *cgroup, uint64_t *stalled_us);

#endif
