/*
 * root.h: how another process finds this one's heap.
 *
 * An ELF note, which survives stripping and static linking, holds the distance from its own
 * descriptor to the root. The note and the stamp keep their form in every release.
 */
#pragma once

#include "base/base.h"

#define ROOT_NOTE_NAME "libuma"
#define ROOT_NOTE_TYPE 1
#define STAMP_MAGIC "uma-stat"

/* A reader must have the same stamp as the writer. */
struct stamp {
	[[gnu::nonstring]] char magic[sizeof(STAMP_MAGIC) - 1];
	char version[24];
	uint64_t layout;
};

/* Where a process keeps its heap's globals. These are addresses in that process. */
struct heap_root {
	struct stamp stamp;
	const struct heap_root *self; /* Wrong in a copy that is mapped but not loaded. */
	const struct slots *slots;
	const struct vcpus *vcpus;
	const struct pool *pool;
	const struct ledger *ledger;
	const struct conf *conf;
	const struct reclaim_counts *reclaim_counts;
	const struct meta_bank *meta_banks;
	const struct profile *profile;
	const void *os_call_counts, *os_page_shift, *domain_count, *mapped_bytes, *closed_table;
	const struct mailbox *mailbox;
	const struct upcall_marks *upcall_marks;
	const void *helper_wakeups;
	const struct uma_vcpu *placeholder;
};

extern HIDDEN const struct heap_root own_root;
