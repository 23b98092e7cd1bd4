/*
 * virtual_player.c: one thread plays a plan on virtual CPUs, and prints what it counted as JSON.
 *
 * Within a round the CPU with the earliest clock goes next. A free waits for its allocation, and
 * the calls on zones with limits keep their recorded order, so that only the policy makes one fail.
 */
#include <jansson.h>
#include <sys/param.h>
#include <uma/malloc.h>
#include <uma/stats.h>

#include "common.h"
#include "driver/document.h"
#include "lab/vtime.h"
#include "name.h"
#include "steps.h"
#include "virtual.h"
#include "zones.h"

#define NO_STEP UINT32_MAX
#define SAMPLES 256
#define LEAST_STEPS_PER_SAMPLE 256 /* The CPUs meet for each. */
#define MOST_GAPS_ASLEEP 64
#define PLAYED_FLAGS (M_ZERO | M_NOVM | M_USE_RESERVE)

/* A step in its recorded place, with the places of those that it is tied to. */
struct entry {
	const struct step *step;
	uint32_t cpu, next_on_cpu;
	uint32_t after; /* The previous call on a limited zone, if this is one. */
	bool is_done;
};

struct cpu {
	uint32_t next;
	unsigned int gaps_asleep;
};

/* For a zone, or in place 0 for malloc. */
struct tally {
	uint64_t failures, would_sleep, peak_cached_bytes;
};

static struct plan_header header;
static const struct plan_zone *zones;
static struct entry entries[ROUND_MAX_STEPS];
static struct cpu cpus[VIRTUAL_CPUS_MAX];
static struct tally *tallies;
static void **slots;
static char failed; /* Its address fills the slot of an allocation that failed. */
static uint64_t cpu_count, gap_ns, steps_in_round, steps_to_sample;
static uint64_t samples, cached_bytes_sum, peak_cached_bytes;
static json_t *by_name;

static void *
take(uint32_t slot)
{
	void *block = slots[slot];

	slots[slot] = NULL;
	return block != &failed ? block : NULL;
}

static void
play_on_heap(const struct step *step)
{
	void *old = take(step->from);

	if (step->kind == TRACE_FREE) {
		uma_mfree(old);
		return;
	}
	void *block = STEP_ALLOCATE(uma_, step, old);

	if (block != NULL)
		vtime_touch(block, step->size);
	else
		tallies[0].failures++;
	slots[step->to] = block != NULL ? block : old != NULL ? old : &failed;
}

/* No other thread could wake this one, so an allocation that would sleep is given up. */
static void
allocate_item(const struct step *step)
{
	const int flags = (int)step->argument;
	void *item = zones_alloc(step->zone, M_NOWAIT | (flags & PLAYED_FLAGS));

	if (item == NULL && flags & M_WAITOK)
		tallies[step->zone].would_sleep++;
	else if (item == NULL)
		tallies[step->zone].failures++;
	else
		vtime_touch(item, zones[step->zone].size);
	if (step->to != 0)
		slots[step->to] = item != NULL ? item : &failed;
	else if (item != NULL)
		zones_free(step->zone, item); /* The program got none, so it frees none. */
}

static void
add_to(json_t *figures, const char *name, uint64_t count)
{
	json_object_set_new(figures, name,
	    json_integer(json_integer_value(json_object_get(figures, name)) + (json_int_t)count));
}

/* Zones of one name are added up. A keg's lock counts for its primary. */
static void
report_zone(uint32_t zone)
{
	struct uma_zone_stats stats;

	uma_get_zone_stats(zones_handle(zone), &stats);
	name_clean(stats.name);
	json_t *figures = member_at(by_name, stats.name, json_object);
	const struct uma_lock_stats keg_lock =
	    zones[zone].primary == 0 ? stats.keg_lock : (struct uma_lock_stats){};

	add_to(figures, "requests", stats.requests);
	add_to(figures, "zone_locks", stats.zone_lock.acquisitions);
	add_to(figures, "keg_locks", keg_lock.acquisitions);
	add_to(figures, "contentions", stats.zone_lock.contentions + keg_lock.contentions);
	add_to(figures, "failures", tallies[zone].failures);
	add_to(figures, "would_sleep", tallies[zone].would_sleep);
	add_to(figures, "peak_cached_bytes", tallies[zone].peak_cached_bytes);
}

static void
sample_zone(uint32_t zone)
{
	struct uma_zone_stats stats;

	uma_get_zone_stats(zones_handle(zone), &stats);
	tallies[zone].peak_cached_bytes = MAX(
	    tallies[zone].peak_cached_bytes, (stats.cpu_items + stats.bucket_items) * stats.size);
}

static void
sample(void)
{
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
	const uint64_t cached_bytes = heap.cpu_cache_bytes + heap.bucket_cache_bytes;

	samples++;
	cached_bytes_sum += cached_bytes;
	peak_cached_bytes = MAX(peak_cached_bytes, cached_bytes);
	for (uint32_t zone = 1; zone < header.zones; zone++)
		if (zones_handle(zone) != NULL)
			sample_zone(zone);
}

static void
play(const struct step *step)
{
	if (step->kind < TRACE_ZALLOC) {
		play_on_heap(step);
	} else if (step->kind == TRACE_ZALLOC) {
		allocate_item(step);
	} else if (step->kind == TRACE_ZFREE) {
		void *item = take(step->from);

		if (item != NULL)
			zones_free(step->zone, item);
	} else {
		zones_call(step);
	}
}

static bool
must_wait(const struct entry *entry)
{
	return (entry->step->from != 0 && slots[entry->step->from] == NULL) ||
	    (entry->after != NO_STEP && !entries[entry->after].is_done);
}

static bool
step_cpu(size_t index)
{
	struct cpu *cpu = &cpus[index];

	if (cpu->next == NO_STEP || steps_to_sample == 0)
		return false;
	struct entry *entry = &entries[cpu->next];

	/* It looks again less and less often, or a long wait would cost more than the calls. */
	if (must_wait(entry)) {
		cpu->gaps_asleep = MIN(2 * cpu->gaps_asleep + 1, MOST_GAPS_ASLEEP);
		vtime_sleep(cpu->gaps_asleep * gap_ns);
		return true;
	}
	play(entry->step);
	vtime_spend(vtime_costs[COST_CALL] + gap_ns);
	entry->is_done = true;
	*cpu = (struct cpu){ .next = entry->next_on_cpu };
	steps_in_round--;
	steps_to_sample--;
	return cpu->next != NO_STEP;
}

static void
line_up(const struct round *round, const struct step *step)
{
	uint32_t last_limited = NO_STEP;

	for (const struct turn *turn = round->turns; turn < round->turns + round->turn_count;
	    turn++)
		for (const struct step *end = step + turn->steps; step < end; step++)
			entries[step->place] = (struct entry){ step,
				(uint32_t)(turn->thread % cpu_count), .after = NO_STEP };
	for (uint32_t place = 0; place < round->step_count; place++) {
		step = entries[place].step;
		if (step->kind >= TRACE_ZALLOC && zones[step->zone].is_limited) {
			entries[place].after = last_limited;
			last_limited = place;
		}
	}
	for (uint32_t place = round->step_count; place-- > 0;) {
		entries[place].next_on_cpu = cpus[entries[place].cpu].next;
		cpus[entries[place].cpu].next = place;
	}
}

/* Statistics take locks, so they are read between runs, where that costs no CPU anything. */
static void
play_round(const struct round *round, const struct step *steps, struct vtime_totals *sum)
{
	if (round->step_count == 1 && steps->kind == TRACE_ZCALL && steps->call == TRACE_DESTROY) {
		sample_zone(steps->zone);
		report_zone(steps->zone);
	}
	line_up(round, steps);
	for (steps_in_round = round->step_count; steps_in_round > 0;) {
		if (steps_to_sample == 0) {
			sample();
			steps_to_sample = MAX(header.steps / SAMPLES, LEAST_STEPS_PER_SAMPLE);
		}
		const struct vtime_totals part = vtime_run(step_cpu);

		sum->elapsed_ns += part.elapsed_ns;
		sum->waited_ns += part.waited_ns;
		sum->locks += part.locks;
		sum->contentions += part.contentions;
		sum->system_calls += part.system_calls;
	}
}

static struct vtime_totals
play_rounds(void)
{
	static struct step steps[ROUND_MAX_STEPS];
	struct vtime_totals sum = {};
	struct round round;

	for (size_t i = 0; i < COUNT_OF(cpus); i++)
		cpus[i].next = NO_STEP;
	for (uint64_t i = 0; i < header.rounds; i++) {
		plan_next_round(&round, steps);
		play_round(&round, steps, &sum);
	}
	return sum;
}

static json_t *
report(const struct vtime_totals *totals)
{
	json_t *figures = json_object();
	struct uma_heap_stats heap;

	sample();
	uma_get_heap_stats(&heap);
	add_to(figures, "locks", totals->locks);
	add_to(figures, "contentions", totals->contentions);
	for (uint32_t zone = 0; zone < header.zones; zone++) {
		add_to(figures, "failures", tallies[zone].failures);
		add_to(figures, "would_sleep", tallies[zone].would_sleep);
		if (zones_handle(zone) != NULL)
			report_zone(zone);
	}
	add_to(figures, "peak_cached_bytes", peak_cached_bytes);
	add_to(figures, "mean_cached_bytes", cached_bytes_sum / samples);
	add_to(figures, "peak_heap_bytes", heap.peak_resident_bytes);
	add_to(figures, "system_calls", totals->system_calls);
	add_to(figures, "elapsed_us", totals->elapsed_ns / NS_PER_US);
	add_to(figures, "waited_us", totals->waited_ns / NS_PER_US);
	return json_pack("{so so}", "totals", figures, "zones", by_name);
}

int
main(int argc, char **argv)
{
	if (argc == 3 + COSTS) {
		cpu_count = strtoul(argv[1], NULL, 10);
		gap_ns = strtoul(argv[2], NULL, 10);
	}
	if (cpu_count == 0 || cpu_count > VIRTUAL_CPUS_MAX || gap_ns == 0)
		fail("usage: player-virtual CPUS GAP COST...; see uma-bench replay --verbose");
	for (int i = 0; i < COSTS; i++)
		vtime_costs[i] = (unsigned int)strtoul(argv[3 + i], NULL, 10);
	zones = plan_open(&header);
	slots = scratch(header.slots, sizeof(*slots));
	tallies = scratch(header.zones, sizeof(*tallies));
	by_name = json_object();
	zones_open(zones, header.zones);
	vtime_open(cpu_count);
	const struct vtime_totals totals = play_rounds();

	return json_dumpf(report(&totals), stdout, 0) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
