/*
 * pressure.c: the steps taken as room runs out. Each is taken only if the one before left too
 * little, and only in zones whose policy has it.
 */
#include "conf/conf.h"
#include "os/slice.h"
#include "pool/huge.h"
#include "pool/ledger.h"
#include "pool/purge.h"
#include "reclaim/reclaim.h"

struct lock pressure_lock;
static _Atomic unsigned threads_relieving;
static _Atomic unsigned system_level; /* enum uma_pressure, from the cgroup and the stalls. */
static _Atomic unsigned stall_level;

static bool
takes(const struct uma_zone *zone, enum pressure_step step, enum uma_pressure level)
{
	return (policy_pressure_steps(&zone->policy, level) & step) != 0;
}

static bool
purges_cpus(const struct uma_zone *zone)
{
	return zone_is_within(zone, REACH_ALL_ZONES) &&
	    takes(zone, STEP_PURGE_CPUS, UMA_PRESSURE_CRITICAL);
}

static bool
purges_soon(const struct uma_zone *zone)
{
	return purges_cpus(zone) && takes(zone, STEP_PURGE_CPUS, UMA_PRESSURE_HIGH);
}

/* There are far fewer zones than caches, so this is asked first. */
static bool
any_zone(const struct sweep *sweep)
{
	bool found = false;

	ZONE_FOREACH (zone) {
		found = found || sweep_matches(sweep, zone);
	}
	return found;
}

static enum surplus
surplus_at(const struct uma_zone *zone, enum uma_pressure level)
{
	if (takes(zone, STEP_DRAIN, level))
		return SURPLUS_ALL;
	if (takes(zone, STEP_TRIM, level) && !zone_has(zone, UMA_ZONE_NOTRIM))
		return SURPLUS_OVER_WORKING_SET;
	return SURPLUS_NONE;
}

/* Everything but the pool. */
static void
relieve_zones(enum uma_pressure level, enum reach reach)
{
	ASSERT(thread_is_paused());
	struct sweep sweep = { .filter = level >= UMA_PRESSURE_CRITICAL ? purges_cpus : purges_soon,
		.plain_only = reach == REACH_PLAIN_ZONES,
		.domain = UMA_ANYDOMAIN };

	atomic_fetch_add(&threads_relieving, 1);
	if (level >= UMA_PRESSURE_HIGH)
		lowmem_notify(level);
	if (level >= UMA_PRESSURE_HIGH && any_zone(&sweep)) {
		caches_purge(&sweep);
		tally(&reclaim_counts.cpu_purges, sweep.matched != 0);
	}
	ZONE_FOREACH (zone) {
		if (!zone_is_within(zone, reach))
			continue;
		if (takes(zone, STEP_HALVE, level))
			zone_shrink_buckets(zone, SHRINK_BY_HALF);
		if (takes(zone, STEP_SHRINK, level))
			zone_shrink_buckets(zone, SHRINK_BY_ONE);
		if (surplus_at(zone, level) != SURPLUS_NONE)
			bucket_drain_surplus(zone, UMA_ANYDOMAIN, surplus_at(zone, level));
	}
	ZONE_FOREACH (zone) {
		if (zone_is_within(zone, reach) && zone->keg != NULL &&
		    surplus_at(zone, level) != SURPLUS_NONE)
			keg_drain(zone->keg, UMA_ANYDOMAIN, KEG_DRAIN_ALL);
	}
	atomic_fetch_sub(&threads_relieving, 1);
}

void
pressure_apply(enum uma_pressure level, enum reach reach)
{
	if (level == UMA_PRESSURE_NONE)
		return;
	relieve_zones(level, reach);
	if (!conf.heap.pressure_release)
		return;
	purge_dirty(SIZE_MAX);
	ZONE_FOREACH (zone) {
		if (level >= UMA_PRESSURE_HIGH && zone_is_within(zone, REACH_PLAIN_ZONES))
			keg_hollow(zone->keg, KEG_DRAIN_ALL, SIZE_MAX);
	}
}

static enum reach
reach_inside_malloc(enum uma_pressure level)
{
	return level == UMA_PRESSURE_CRITICAL && this_thread.callback_depth == 0
	    ? REACH_ALL_ZONES
	    : REACH_PLAIN_ZONES;
}

/* What lasts for as long as the pressure does. */
static void
set_level(size_t bytes)
{
	enum uma_pressure budget = gauge_budget(bytes);
	unsigned level = (unsigned)max_size(peek(&system_level), budget);

	poke(&reclaim_counts.level, level);
	poke(&zone_growth_suspended, level >= UMA_PRESSURE_LOW);
	poke(&buckets_are_scarce, policy_disables_buckets(&conf.heap, level));
	poke(&slabs_are_scarce, budget >= UMA_PRESSURE_HIGH && conf.heap.pressure_fragments);
	poke(&huge_suspended, level >= UMA_PRESSURE_HIGH && conf.heap.pressure_no_huge);
}

static void
escalate(size_t bytes, enum uma_pressure at_least, enum reach reach)
{
	enum uma_pressure found = gauge_cgroup(bytes);

	for (enum uma_pressure step = UMA_PRESSURE_LOW; step <= found || step <= at_least; step++) {
		/* A stall is better than being killed. */
		if (found == UMA_PRESSURE_CRITICAL)
			slice_lift();
		else if (slice_is_over())
			break;
		pressure_apply(step, reach == REACH_ALL_ZONES ? reach : reach_inside_malloc(step));
		found = gauge_cgroup(bytes);
	}
	poke(&system_level, (unsigned)max_size(found, peek(&stall_level)));
}

/* memory_limit is exact, so nothing is reclaimed for it before it is reached. */
size_t
pressure_check_growth(size_t bytes)
{
	if (gauge_cgroup_is_stale(bytes))
		escalate(bytes, UMA_PRESSURE_NONE, REACH_PLAIN_ZONES);
	set_level(bytes);
	return gauge_step_bytes();
}

void
pressure_tick(enum reach reach)
{
	enum uma_pressure stalls = gauge_stalls();

	poke(&stall_level, stalls);
	escalate(0, stalls, reach);
	set_level(0);
}

bool
pressure_exhausted(size_t bytes, unsigned attempt)
{
	bool over_budget = bytes > ledger_room();
	enum uma_pressure level =
	    (enum uma_pressure)min_size(UMA_PRESSURE_LOW + (size_t)attempt, UMA_PRESSURE_CRITICAL);

	if (attempt >= MOST_RECLAIM_ATTEMPTS ||
	    (conf.memory_limit != 0 && bytes > conf.memory_limit))
		return false;
	set_level(bytes);
	relieve_zones(level, reach_inside_malloc(level));
	if (level < UMA_PRESSURE_CRITICAL)
		return true;
	/* Their items are in neither a cache nor the pool. One may wait for the caller's lock. */
	os_wait_for_zero(&threads_relieving, WAIT_FOR_OTHERS_MS);
	if (!over_budget) {
		purge_dirty(SIZE_MAX);
		purge_address_space();
	}
	/* Each level gets one retry, whatever it seems to have freed. */
	if (attempt < UMA_PRESSURE_CRITICAL)
		return true;
	return conf.memory_limit != 0 && (over_budget || attempt < 2 * UMA_PRESSURE_CRITICAL) &&
	    bytes <= ledger_room() + pool_totals().dirty_bytes;
}

/*
 * A program that fills its budget with a cache leaves too little slack for free runs to merge, and
 * every other block then costs a purge and its faults. A slightly smaller cache is cheaper.
 */
bool
pressure_fragmented(size_t bytes)
{
	static _Atomic size_t traded_bytes;

	if (!conf.heap.pressure_fragments || !lowmem_has_callbacks() ||
	    bytes > pool_totals().dirty_bytes || gauge_budget(bytes) == UMA_PRESSURE_NONE ||
	    tally(&traded_bytes, bytes) < conf.memory_limit / TRADED_SHARE)
		return false;
	poke(&traded_bytes, 0);
	relieve_zones(UMA_PRESSURE_HIGH, REACH_PLAIN_ZONES);
	return true;
}

void
pressure_after_fork(void)
{
	if (peek(&threads_relieving) != 0 && !thread_is_paused())
		poke(&threads_relieving, 0);
	lowmem_after_fork();
}
