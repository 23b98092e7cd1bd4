/*
 * _smr.h: SMR's types and assertions, for code that is compiled with FreeBSD's kernel headers.
 *
 * Every header of this directory comes through here, so this is where libuma's own are brought in.
 */
#ifndef UMA_KERNEL_SYS__SMR_H
#define UMA_KERNEL_SYS__SMR_H

#include <sys/param.h>

/* The kernel's headers supply the basic types and the access to per-CPU items. */
#define UMA_KERNEL
#include <uma/smr.h>

/* <sys/pcpu.h> takes a page for the distance between the copies of a per-CPU item. */
_Static_assert(PAGE_SIZE == 4096, "PAGE_SIZE must be 4096, whatever the machine's is");

#define SMR_ENTERED(smr) (UMA_SMR_READER(smr)->seq != SMR_SEQ_INVALID)
#define SMR_ASSERT_ENTERED(smr) KASSERT(SMR_ENTERED(smr), ("outside a read section"))
#define SMR_ASSERT_NOT_ENTERED(smr) KASSERT(!SMR_ENTERED(smr), ("inside a read section"))
#define SMR_ASSERT(condition, call) \
	KASSERT(condition, ("%s:%d: %s needs %s", __FILE__, __LINE__, call, #condition))

#endif
