/*
 * gauge.c: turns limits and stall times into a level of pressure.
 */
#include "conf/conf.h"
#include "os/cgroup.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

/* Guarded by pressure_lock. */
SPARSE HIDDEN struct cgroup gauged_cgroup;
static uint64_t next_find_ms, last_stall_ms;

/* The last readings. `ceiling_bytes` is how much of the heap could then have been resident. */
static _Atomic size_t limit_bytes, ceiling_bytes;
static _Atomic unsigned stall_level;
static _Atomic uint64_t read_at_grown_bytes;
static _Atomic size_t step_bytes = GAUGE_FIRST_BYTES;

static void
lock_cgroup(void)
{
	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	if (clock_ms() >= next_find_ms) {
		cgroup_find(&gauged_cgroup, conf.system_root);
		next_find_ms = clock_ms() + FIND_INTERVAL_MS;
	}
}

/* Returns whether the files are watched. Where they cannot be read now, the last reading stands. */
static bool
refresh(void (*read_files)(void))
{
	if (!conf.watch_pressure || !conf.extras)
		return false;
	threads_run_file_job(read_files);
	return true;
}

static void
read_room(void)
{
	struct cgroup_room room = {};

	lock_cgroup();
	cgroup_read_room(&gauged_cgroup, &room);
	poke(&ceiling_bytes, room.room_bytes + peek(&ledger.resident_bytes));
	poke(&limit_bytes, room.limit_bytes);
	lock_release(&pressure_lock);
}

enum uma_pressure
gauge_cgroup(size_t bytes)
{
	size_t limit = refresh(read_room) ? peek(&limit_bytes) : 0;
	size_t left = limit != 0
	    ? excess(peek(&ceiling_bytes), peek(&ledger.resident_bytes) + bytes)
	    : SIZE_MAX;

	poke(&read_at_grown_bytes, peek(&ledger.grown_bytes));
	poke(&step_bytes, clamp_size(left / GAUGE_ROOM_SHARE, GAUGE_LEAST_BYTES, GAUGE_MOST_BYTES));
	return policy_level_for_room(left, limit);
}

bool
gauge_cgroup_is_stale(size_t bytes)
{
	return peek(&ledger.grown_bytes) + bytes >= peek(&read_at_grown_bytes) + peek(&step_bytes);
}

size_t
gauge_step_bytes(void)
{
	return peek(&step_bytes);
}

static void
read_stalls(void)
{
	enum uma_pressure level = UMA_PRESSURE_NONE;
	uint64_t stall_us = 0, now_ms = clock_ms();

	lock_cgroup();
	if (psi_read_stall(&gauged_cgroup, &stall_us)) {
		level = policy_level_for_stalls(stall_us, now_ms - last_stall_ms);
		last_stall_ms = now_ms;
	}
	poke(&stall_level, level);
	lock_release(&pressure_lock);
}

enum uma_pressure
gauge_stalls(void)
{
	refresh(read_stalls);
	return (enum uma_pressure)atomic_exchange(&stall_level, UMA_PRESSURE_NONE);
}

enum uma_pressure
gauge_budget(size_t bytes)
{
	if (conf.memory_limit == 0)
		return UMA_PRESSURE_NONE;
	return policy_level_for_room(
	    excess(ledger_room() + pool_totals().dirty_bytes, bytes), conf.memory_limit);
}
