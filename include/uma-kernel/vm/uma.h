/*
 * uma.h: <uma/uma.h> under the kernel's name. Kernel code expects it to declare malloc(9) too.
 */
#ifndef UMA_KERNEL_VM_UMA_H
#define UMA_KERNEL_VM_UMA_H

#include <sys/_smr.h>
#include <sys/malloc.h>

/* The flags that a zone takes over from its keg. */
#define UMA_ZONE_INHERIT                                                              \
	(UMA_ZONE_FIRSTTOUCH | UMA_ZONE_MALLOC | UMA_ZONE_NOFREE | UMA_ZONE_NOTOUCH | \
	    UMA_ZONE_NOTPAGE | UMA_ZONE_PCPU | UMA_ZONE_ROUNDROBIN | UMA_ZONE_VM)

#endif
