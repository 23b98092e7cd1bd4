/*
 * mode.h: debug mode, memory checkers and injected failures, for the public calls to use.
 *
 * None of it is on a fast path: a zone is diverted when it is created, and malloc at start-up.
 * It has no lock of its own, so fork needs no care.
 */
#pragma once

#include "conf/conf.h"
#include "malloc/block.h"
#include "observe/debug/checker.h"
#include "observe/debug/piece.h"
#include "zone/zone.h"

/* Constant once `on` is set. */
struct debug {
	_Atomic bool on;
	enum checker checker;
	size_t sample; /* One piece in this many is checked. */
};

extern HIDDEN struct debug debug;

/* mode.c. Call after boot_process(), with no lock. Returns whether pieces are checked. */
bool debug_start(void);
/* Whether an allocation with these flags is to fail. */
bool debug_injects_failure(int flags);

/* items.c. `origin` is BACKTRACE_ORIGIN. Only diverted zones need the calls on items. */
void debug_prepare_zone(struct zone_args *args);
/* Before the ctor. */
void debug_item_allocated(struct uma_zone *zone, void *item, const void *origin);
/* Before the dtor, and after it. */
void debug_item_freed(struct uma_zone *zone, void *item, const void *origin);
void debug_item_destructed(const struct uma_zone *zone, void *item);
void debug_report_leaks(const struct uma_zone *zone);

/* blocks.c: as malloc/block.h. The first makes a checked block; the others take any. */
void *debug_block_alloc(const struct block_request *request);
void debug_block_free(void *block, const struct block_request *request);
size_t debug_block_size(const void *block);
void *debug_block_resize(void *block, const struct block_request *request);
void debug_report_type_leaks(unsigned type);
/* Ends the quarantine of every block. */
void debug_release_blocks(void);

/* unfreed.c */
void debug_report_unfreed(void);
