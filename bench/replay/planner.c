/*
 * planner.c: gives each block a slot, and cuts the events into rounds.
 */
#include "planner.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "driver/text.h"
#include "live.h"
#include "plan.h"

/* So that threads which took turns at a burst do not all hold it at once. */
#define SHARED_ROUND_MAX_BYTES (UINT64_C(4) << 20)
/* A resize can reclaim, and a low-memory callback can resize. */
#define NESTED_RESIZES 4u

struct thread {
	uint64_t last_turn_offset; /* In the plan; 0 until it has had one. */
	struct block resizing[NESTED_RESIZES];
	unsigned int depth;
};

struct planner {
	struct reader *reader;
	FILE *plan;
	struct plan_header header;
	struct totals totals;
	struct live live;
	struct live numbers; /* The trace's zones, each with the plan's number for a slot. */
	struct plan_zone *zones;
	uint64_t live_bytes, plan_bytes;
	struct thread *threads;
	uint32_t *spare_slots;
	size_t spare_count, thread_capacity, spare_capacity, zone_capacity;

	struct round round;
	uint64_t round_bytes;
	struct step steps[ROUND_MAX_STEPS], sorted[ROUND_MAX_STEPS];
	uint8_t turn_of_step[ROUND_MAX_STEPS];
};

/* Makes room for one more after `count`. */
static void *
extend(void *array, size_t count, size_t *capacity, size_t item_size)
{
	if (count < *capacity)
		return array;
	*capacity = 2 * count + 16;
	return must(reallocarray(array, *capacity, item_size));
}

static void
put_at(struct planner *planner, uint64_t offset, const void *data, size_t bytes)
{
	if (fseeko(planner->plan, (off_t)offset, SEEK_SET) != 0 ||
	    fwrite(data, 1, bytes, planner->plan) != bytes || fflush(planner->plan) != 0)
		err(EXIT_FAILURE, "cannot write the replay's temporary file");
}

static void
close_round(struct planner *planner)
{
	const struct round *round = &planner->round;
	const size_t step_bytes = round->step_count * sizeof(struct step);
	uint32_t next[ROUND_MAX_TURNS] = {};

	for (uint32_t i = 0, first = 0; i < round->turn_count; first += round->turns[i++].steps) {
		next[i] = first;
		planner->threads[round->turns[i].thread].last_turn_offset =
		    planner->plan_bytes + offsetof(struct round, turns) + i * sizeof(struct turn);
	}
	for (uint32_t i = 0; i < round->step_count; i++)
		planner->sorted[next[planner->turn_of_step[i]]++] = planner->steps[i];
	/* Backwards, so that the next round goes through the slots in the same direction. */
	for (uint32_t i = round->step_count; i-- > 0;) {
		if (planner->steps[i].from == 0)
			continue;
		planner->spare_slots = extend(planner->spare_slots, planner->spare_count,
		    &planner->spare_capacity, sizeof(uint32_t));
		planner->spare_slots[planner->spare_count++] = planner->steps[i].from;
	}
	put_at(planner, planner->plan_bytes, round, sizeof(*round));
	put_at(planner, planner->plan_bytes + sizeof(*round), planner->sorted, step_bytes);
	planner->plan_bytes += sizeof(*round) + step_bytes;
	planner->header.rounds++;
	planner->round = (struct round){};
	planner->round_bytes = 0;
}

static void
add_step(struct planner *planner, uint32_t thread, struct step step, uint64_t bytes)
{
	struct round *round = &planner->round;
	uint32_t turn = 0;

	while (turn < round->turn_count && round->turns[turn].thread != thread)
		turn++;
	if (turn == round->turn_count)
		round->turns[round->turn_count++].thread = thread;
	round->turns[turn].steps++;
	planner->turn_of_step[round->step_count] = (uint8_t)turn;
	step.place = (uint16_t)round->step_count;
	planner->steps[round->step_count++] = step;
	planner->header.steps++;
	planner->round_bytes += bytes;
	if (round->step_count == ROUND_MAX_STEPS || round->turn_count == ROUND_MAX_TURNS ||
	    (round->turn_count > 1 && planner->round_bytes > SHARED_ROUND_MAX_BYTES))
		close_round(planner);
}

static uint32_t
take_slot(struct planner *planner)
{
	if (planner->spare_count > 0)
		return planner->spare_slots[--planner->spare_count];
	if (planner->header.slots == UINT32_MAX)
		reader_refuse(planner->reader, "too many blocks are live");
	return planner->header.slots++;
}

/* Returns its slot. `old_size` is that of the block which it replaces. */
static uint32_t
add_block(struct planner *planner, const struct event *event, uint32_t zone, uint64_t size,
    uint64_t old_size)
{
	const struct block block = { event->address, size, take_slot(planner), event->thread,
		zone };

	live_add(&planner->live, block);
	planner->live_bytes += size - old_size;
	if (planner->live_bytes > planner->totals.peak_live_bytes)
		planner->totals.peak_live_bytes = planner->live_bytes;
	return block.slot;
}

/* `old` is the block that it replaces, if that has a slot. */
static void
plan_allocation(struct planner *planner, const struct event *event, struct block old)
{
	add_step(planner, event->thread,
	    (struct step){ .size = event->size,
		.kept_pages = (uint32_t)(old.size / TOUCH_BYTES),
		.from = old.slot,
		.to = add_block(planner, event, 0, event->size, old.size),
		.kind = (uint8_t)event->kind,
		.align_log2 = event->align_log2 },
	    event->size);
}

static void
plan_free(struct planner *planner, const struct event *event, uint32_t zone)
{
	const struct block block = live_take(&planner->live, zone, event->address);

	if (block.slot == 0) {
		planner->totals.unknown_frees++;
		return;
	}
	++*(zone != 0 ? &planner->totals.zone_frees : &planner->totals.frees);
	planner->totals.cross_thread_frees += block.thread != event->thread;
	planner->live_bytes -= block.size;
	add_step(planner, event->thread,
	    (struct step){ .zone = zone, .from = block.slot, .kind = (uint8_t)event->kind }, 0);
}

/* The plan's number for one of the trace's zones. */
static uint32_t
find_zone(struct planner *planner, uint32_t number)
{
	const struct block found = live_take(&planner->numbers, 0, number);

	if (found.slot == 0)
		reader_refuse(planner->reader, "a zone does not exist");
	live_add(&planner->numbers, found);
	return found.slot;
}

static void
plan_item(struct planner *planner, const struct event *event)
{
	struct step step = { .argument = event->flags,
		.zone = find_zone(planner, event->zone),
		.kind = TRACE_ZALLOC };
	const uint64_t size = planner->zones[step.zone].size;

	if (event->address != 0)
		step.to = add_block(planner, event, step.zone, size, 0);
	++*(step.to != 0 ? &planner->totals.zone_allocations : &planner->totals.zone_failures);
	add_step(planner, event->thread, step, size);
}

static void
add_lone_step(struct planner *planner, uint32_t thread, struct step step)
{
	if (planner->round.step_count != 0)
		close_round(planner);
	add_step(planner, thread, step, 0);
	close_round(planner);
}

static uint32_t
add_zone(struct planner *planner, struct plan_zone zone)
{
	planner->zones =
	    extend(planner->zones, planner->header.zones, &planner->zone_capacity, sizeof(zone));
	planner->zones[planner->header.zones] = zone;
	return planner->header.zones++;
}

static void
plan_creation(struct planner *planner, const struct event *event)
{
	struct plan_zone zone = { .size = (uint32_t)event->size,
		.flags = event->flags,
		.primary = event->primary != 0 ? find_zone(planner, event->primary) : 0,
		.align_log2 = event->align_log2,
		.callbacks = event->callbacks };

	memcpy(zone.name, event->name, strlen(event->name));
	const struct step step = { .zone = add_zone(planner, zone), .kind = TRACE_ZCREATE };

	live_add(&planner->numbers, (struct block){ .address = event->zone, .slot = step.zone });
	planner->totals.zones++;
	add_lone_step(planner, event->thread, step);
}

static void
plan_zone_call(struct planner *planner, const struct event *event)
{
	const bool on_all = event->zone == 0 && event->call == TRACE_RECLAIM;
	const struct step step = { .argument = event->size,
		.zone = on_all ? 0 : find_zone(planner, event->zone),
		.kind = TRACE_ZCALL,
		.call = (uint8_t)event->call };

	planner->zones[step.zone].is_limited |= sets_limit(event->call);
	if (event->call == TRACE_DESTROY)
		live_take(&planner->numbers, 0, event->zone);
	add_lone_step(planner, event->thread, step);
}

static void
plan_resize(struct planner *planner, const struct event *event)
{
	struct thread *thread = &planner->threads[event->thread];

	if (thread->depth == (event->kind == TRACE_RESIZE_FROM ? NESTED_RESIZES : 0))
		reader_refuse(planner->reader, "half of a resize stands alone");
	if (event->kind == TRACE_RESIZE_FROM) {
		thread->resizing[thread->depth++] = live_take(&planner->live, 0, event->address);
		return;
	}
	const struct block old = thread->resizing[--thread->depth];

	if (event->size != 0) {
		planner->totals.resizes++;
		plan_allocation(planner, event, old);
	} else if (old.slot != 0) {
		live_add(&planner->live, old);
	}
}

static void
plan_event(struct planner *planner, const struct event *event)
{
	while (planner->header.threads <= event->thread) {
		planner->threads = extend(planner->threads, planner->header.threads,
		    &planner->thread_capacity, sizeof(struct thread));
		planner->threads[planner->header.threads++] = (struct thread){};
	}
	if (event->kind == TRACE_FREE) {
		plan_free(planner, event, 0);
	} else if (event->kind == TRACE_ZFREE) {
		plan_free(planner, event, find_zone(planner, event->zone));
	} else if (event->kind == TRACE_ZALLOC) {
		plan_item(planner, event);
	} else if (event->kind == TRACE_ZCREATE) {
		plan_creation(planner, event);
	} else if (event->kind == TRACE_ZCALL) {
		plan_zone_call(planner, event);
	} else if (event->kind == TRACE_RESIZE_FROM || event->kind == TRACE_RESIZE_TO) {
		plan_resize(planner, event);
	} else {
		planner->totals.allocations++;
		plan_allocation(planner, event, (struct block){});
	}
}

struct totals
planner_run(struct reader *reader, FILE *plan)
{
	struct planner *planner = must(calloc(1, sizeof(*planner)));
	struct event event;

	planner->reader = reader;
	planner->plan = plan;
	planner->header.slots = 1;
	planner->plan_bytes = sizeof(planner->header);
	add_zone(planner, (struct plan_zone){});
	while (reader_next(reader, &event))
		plan_event(planner, &event);
	close_round(planner);
	for (uint32_t i = 0; i < planner->header.threads; i++)
		if (planner->threads[i].last_turn_offset != 0)
			put_at(planner,
			    planner->threads[i].last_turn_offset + offsetof(struct turn, is_last),
			    &(uint16_t){ true }, sizeof(uint16_t));
	planner->header.zones_offset = planner->plan_bytes;
	put_at(planner, planner->plan_bytes, planner->zones,
	    planner->header.zones * sizeof(*planner->zones));
	put_at(planner, 0, &planner->header, sizeof(planner->header));
	const struct totals totals = planner->totals;

	free(planner->live.table);
	free(planner->numbers.table);
	free(planner->zones);
	free(planner->threads);
	free(planner->spare_slots);
	free(planner);
	return totals;
}
