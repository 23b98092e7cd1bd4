/*
 * gauge.c: turns limits and stall times into a level of pressure.
 */
#include "reclaim/gauge.h"

#include "os/cgroup.h"
#include "os/conf.h"
#include "os/psi.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

/* Pressure is low below 1/8 of the limit, and each halving of the room is a level more. */
#define LOW_ROOM_SHARE 8
/* The cgroup is read again after an eighth of its room has gone, within these bounds. */
#define STEP_ROOM_SHARE 8
#define LEAST_STEP_BYTES (256 * KIB)
#define FIRST_STEP_BYTES (4 * MIB)
#define MOST_STEP_BYTES (64 * MIB)
/* The process may be moved to another group. Finding it means reading every mount. */
#define FIND_INTERVAL_MS 30000

/* Guarded by pressure_lock. */
SPARSE HIDDEN struct cgroup gauged_cgroup;
static uint64_t next_find_ms, last_stall_ms;
static _Atomic uint64_t read_at_grown_bytes;
static _Atomic size_t step_bytes = FIRST_STEP_BYTES;

static enum uma_pressure
level_for(size_t room, size_t limit)
{
	enum uma_pressure level = UMA_PRESSURE_NONE;

	for (size_t mark = limit / LOW_ROOM_SHARE; room < mark && level < UMA_PRESSURE_CRITICAL;
	     mark /= 2)
		level++;
	return level;
}

static bool
may_read_locked(void)
{
	if (!conf.watch_pressure || !conf.extras)
		return false;
	if (clock_ms() >= next_find_ms) {
		cgroup_find(&gauged_cgroup, conf.system_root);
		next_find_ms = clock_ms() + FIND_INTERVAL_MS;
	}
	return true;
}

enum uma_pressure
gauge_cgroup(size_t bytes)
{
	struct cgroup_room room = { 0 };

	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	bool limited = may_read_locked() && cgroup_read_room(&gauged_cgroup, &room);
	size_t left = limited ? excess(room.room_bytes, bytes) : SIZE_MAX;

	poke(&read_at_grown_bytes, peek(&ledger.grown_bytes));
	poke(&step_bytes, clamp_size(left / STEP_ROOM_SHARE, LEAST_STEP_BYTES, MOST_STEP_BYTES));
	lock_release(&pressure_lock);
	return limited ? level_for(left, room.limit_bytes) : UMA_PRESSURE_NONE;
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

enum uma_pressure
gauge_stalls(void)
{
	static const unsigned stalled_percent[] = { 2, 10, 30 }; /* Where each level begins. */
	enum uma_pressure level = UMA_PRESSURE_NONE;
	uint64_t stall_us = 0, now_ms = clock_ms();

	lock_acquire(&pressure_lock, LOCK_PRESSURE);
	if (may_read_locked() && psi_read_stall(&gauged_cgroup, &stall_us)) {
		uint64_t one_percent_us = (now_ms - last_stall_ms) * 10;

		while (level < UMA_PRESSURE_CRITICAL &&
		    stall_us > stalled_percent[level] * one_percent_us)
			level++;
		last_stall_ms = now_ms;
	}
	lock_release(&pressure_lock);
	return level;
}

enum uma_pressure
gauge_budget(size_t bytes)
{
	if (conf.memory_limit == 0)
		return UMA_PRESSURE_NONE;
	return level_for(excess(ledger_room() + pool_dirty_bytes(), bytes), conf.memory_limit);
}
