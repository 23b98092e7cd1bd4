/*
 * purge.h: giving the pool's free pages back to the kernel.
 */
#pragma once

#include "pool/arena.h"

/* These stop early when the caller's slice is over. */
/* Purges at least `bytes` if there are as many, oldest first. */
void purge_dirty(size_t bytes);
/* Purges only whole regions, which splits no huge page. Returns what is left of `bytes`. */
size_t purge_regions(size_t bytes);
/* Purges part of a run of a locked arena, and returns how many bytes. */
size_t purge_part(struct arena *arena, struct run *run, struct range part);

/* lazy.c: makes `bytes` more of the dirty pages lazy. Where the kernel refuses, they are purged. */
void lazy_give_up(size_t bytes);

enum purge_age {
	PURGE_UNUSED, /* What has lain unused since the last call. */
	PURGE_ALL     /* The process has slept, so that is everything. */
};

/* Spares hold_free. True if more may follow. */
bool purge_unused(enum purge_age age);

/* Purges pages inside a block, which stays its owner's and stays counted. False if refused. */
bool purge_range(struct range pages);
/* Gives back the address space of every clean region. */
void purge_address_space(void);
/* Add a run to a locked arena, even when there is no memory for its record. */
void purge_add_dirty(struct arena *arena, struct range range);
/* This one purges it, and the caller has refunded it. */
void purge_add_clean(struct arena *arena, struct range range);
