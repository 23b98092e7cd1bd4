/*
 * filter.h: a seccomp filter, as a container or a program's own sandbox would install.
 */
#ifndef SANDBOX_FILTER_H
#define SANDBOX_FILTER_H

/* From now on membarrier fails with EPERM in every thread of this process, and in its children. */
void refuse_membarrier(void);

#endif
