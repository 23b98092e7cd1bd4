/*
 * root.c: the root and its note. Both are made by the linker, so start-up does nothing for them.
 */
#include "observe/stats/root.h"

#include <uma/stats.h>

#include "cache/stack.h"
#include "conf/conf.h"
#include "observe/mailbox.h"
#include "observe/profile/sites.h"
#include "os/topology.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/space.h"
#include "reclaim/reclaim.h"
#include "vcpu/account.h"

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)

/* Tells apart builds of one version whose structures differ. */
#define MIX(hash, value) ((hash) * UINT64_C(0x100000001b3) + (value))
#define MIX4(hash, a, b, c, d) MIX(MIX(MIX(MIX(hash, a), b), c), d)
#define ZONE_LAYOUT                                                                  \
	MIX4(MIX4(0, sizeof(struct uma_zone), offsetof(struct uma_zone, keg),        \
		 offsetof(struct uma_zone, name), offsetof(struct uma_zone, limit)), \
	    sizeof(struct zone_shard), sizeof(struct keg), sizeof(struct keg_shard), \
	    offsetof(struct keg, domains))
#define CPU_LAYOUT                                                                 \
	MIX4(ZONE_LAYOUT, sizeof(struct uma_vcpu), offsetof(struct cache, origin), \
	    offsetof(struct bucket, items), sizeof(struct slots))
#define POOL_LAYOUT                                                                            \
	MIX4(CPU_LAYOUT, sizeof(struct pool), sizeof(struct ledger), sizeof(struct meta_bank), \
	    offsetof(struct conf, memory_limit))
#define ORDER_LAYOUT                                                   \
	MIX4(POOL_LAYOUT, sizeof(struct mailbox), sizeof(struct conf), \
	    offsetof(struct upcall_marks, alloc_due_ms), offsetof(struct uma_cache, ceil))
#define LAYOUT                                                                         \
	MIX4(MIX4(ORDER_LAYOUT, sizeof(struct account), sizeof(struct reclaim_counts), \
		 sizeof(struct heap_root), OS_CALLS + SITES_LAYOUT),                   \
	    sizeof(struct uma_heap_stats), sizeof(struct uma_zone_stats),              \
	    sizeof(struct uma_cache_stats), sizeof(struct uma_type_stats))

__attribute__((used)) const struct heap_root own_root = { { STAMP_MAGIC, UMA_VERSION, LAYOUT },
	&own_root, &slots, &vcpus, &pool, &ledger, &conf, &reclaim_counts, meta_banks, &profile,
	os_call_counts, &os_page_shift, &topology_domain_count, &space_mapped_bytes, closed_table,
	&mailbox, &upcall_marks, &helper_wakeups, &vcpu_placeholder };

/* clang-format off */
__asm__(".pushsection .note.libuma, \"a\", %note\n"
	".balign 4\n"
	".long 2f - 1f, 8, " QUOTE_VALUE(ROOT_NOTE_TYPE) "\n"
	"1: .asciz \"" ROOT_NOTE_NAME "\"\n"
	"2: .balign 4\n"
	".quad own_root - .\n"
	".popsection");
/* clang-format on */
