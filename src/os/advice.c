/*
 * advice.c: the undoing of each kind of advice. The calls are bare, or they would be noted in turn.
 */
#include "os/advice.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	KERNEL_MADV_GUARD_INSTALL = 102,
	KERNEL_MADV_GUARD_REMOVE = 103
};

/* By bit. */
static const struct {
	int advice;
	long undoing_call, argument;
} lasting[] = {
	{ MADV_HUGEPAGE, SYS_madvise, MADV_NOHUGEPAGE },
	{ ADVICE_LOCK, SYS_munlock, 0 },
	{ ADVICE_PROTECT, SYS_mprotect, PROT_READ | PROT_WRITE },
	{ MADV_DONTFORK, SYS_madvise, MADV_DOFORK },
	{ MADV_WIPEONFORK, SYS_madvise, MADV_KEEPONFORK },
	{ MADV_DONTDUMP, SYS_madvise, MADV_DODUMP },
	{ MADV_MERGEABLE, SYS_madvise, MADV_UNMERGEABLE },
	{ MADV_RANDOM, SYS_madvise, MADV_NORMAL },
	{ MADV_SEQUENTIAL, SYS_madvise, MADV_NORMAL },
	{ KERNEL_MADV_GUARD_INSTALL, SYS_madvise, KERNEL_MADV_GUARD_REMOVE },
};

uint16_t
os_advice_bit(int advice)
{
	for (size_t i = 0; i < COUNT_OF(lasting); i++)
		if (lasting[i].advice == advice)
			return (uint16_t)(1u << i);
	return 0;
}

void
os_undo_advice(struct range pages, unsigned bits)
{
	KEEP_ERRNO;

	for (; bits != 0; bits &= bits - 1)
		syscall(lasting[lowest_bit(bits)].undoing_call, pages.start, range_bytes(pages),
		    lasting[lowest_bit(bits)].argument);
}
