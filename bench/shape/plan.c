/*
 * plan.c: draws a shape from a seed. It knows nothing of any allocator's sizes or thresholds.
 *
 * Any change to the draws gives every seed a new meaning, so the rows must then be chosen again.
 */
#include "plan.h"

#include <assert.h>
#include <stdio.h>
#include <sys/param.h>

#define PHASES_MAX 3
#define FILL_SLOTS_MAX 600000 /* Keeps a shape of tiny blocks cheap. */
#define SPAN_MAX (768 * MIB)

struct author {
	struct plan *plan;
	uint64_t random;
	size_t budget;     /* About the bytes that one step may touch. */
	struct step basis; /* The phase's habit, slots and crew. */
};

/* No expression has two draws, since C leaves their order to the compiler. */
static unsigned int
below(struct author *author, size_t bound)
{
	return (unsigned int)pick_below(random_next(&author->random), bound);
}

static bool
chance(struct author *author, unsigned int percent)
{
	return below(author, 100) < percent;
}

#define ONE_OF(author, ...)      \
	((const unsigned int[]){ \
	    __VA_ARGS__ })[below(author, COUNT_OF(((const unsigned int[]){ __VA_ARGS__ })))]

static uint64_t
bits_for(const struct step *step, size_t slot)
{
	uint64_t state = step->salt + slot * 0x9e3779b97f4a7c15;

	return random_next(&state);
}

static size_t
size_between(uint64_t bits, size_t least, size_t most)
{
	size_t octaves = (size_t)(__builtin_clzl(least) - __builtin_clzl(most));

	if (octaves == 0)
		return least;
	size_t base = least << (uint16_t)bits % octaves;

	return MIN(most, base + pick_below(bits, base));
}

size_t
plan_size(const struct step *step, size_t slot)
{
	return size_between(bits_for(step, slot), step->habit.least, step->habit.most);
}

bool
plan_picks(const struct step *step, size_t slot)
{
	return step->one_in != 0 && (uint16_t)(bits_for(step, slot) >> 16) % step->one_in == 0;
}

static void
draw_sizes(struct author *author, struct habit *habit)
{
	habit->least = size_between(random_next(&author->random), 8, 512 * MIB);
	if (chance(author, 30))
		habit->least = (size_t)1 << (63 - __builtin_clzl(habit->least));
	habit->most = habit->least;
	unsigned int octaves = ONE_OF(author, 0, 0, 0, 0, 0, 1, 2, 4, 8, 16);

	habit->least = MAX(8, habit->most >> octaves);
}

static struct use
draw_use(struct author *author)
{
	unsigned int kind = below(author, 100);

	if (kind < 50)
		return (struct use){ .part = 1, .stride = PAGE_BYTES };
	if (kind < 70)
		return (struct use){ .part = 1, .stride = 2U * PAGE_BYTES << below(author, 10) };
	if (kind < 88)
		return (struct use){ .part = ONE_OF(author, 2, 4, 16, 256), .stride = PAGE_BYTES };
	if (kind < 93)
		return (struct use){ .part = 1, .stride = 16 * PAGE_BYTES, .only_read = true };
	return (struct use){ .stride = PAGE_BYTES };
}

static void
draw_manner(struct author *author, struct habit *habit)
{
	habit->call = ONE_OF(author, CALL_MALLOC, CALL_MALLOC, CALL_MALLOC, CALL_MALLOC,
	    CALL_MALLOC, CALL_CALLOC, CALL_CALLOC, CALL_CALLOC, CALL_CALLOC, CALL_ALIGNED);
	habit->use = draw_use(author);
	habit->huge = chance(author, 12) && habit->most >= 2 * MIB;
}

/* About the memory that a block needs, with a page for an allocator's header. */
static size_t
cost_of(size_t size, struct use use)
{
	size_t used = use.part == 0 || use.only_read ? 0 : size / use.part;

	return MIN(size, used / (use.stride / PAGE_BYTES) + PAGE_BYTES);
}

static struct step *
add(struct author *author, enum action action)
{
	struct plan *plan = author->plan;

	assert(plan->count < STEPS_MAX);
	struct step *step = &plan->steps[plan->count++];

	*step = author->basis;
	step->action = action;
	step->salt = random_next(&author->random);
	/* Blocks pass to other threads. */
	if (chance(author, 25))
		step->first_thread = below(author, plan->threads);
	return step;
}

/* Adds slots to the phase until they need `budget` or span `span` bytes. Returns what they span. */
static size_t
add_fill(struct author *author, size_t budget, size_t span)
{
	struct habit *habit = &author->basis.habit;
	size_t cost = 0, bytes = 0;

	while (habit->most > span || cost_of(habit->most, habit->use) > 2 * budget) {
		habit->most /= 2;
		habit->least = MAX(8, habit->least / 2);
	}
	struct step *step = add(author, ACTION_FILL);

	step->first = author->plan->slots;
	for (step->count = 0; step->count < FILL_SLOTS_MAX && cost < budget; step->count++) {
		size_t size = plan_size(step, step->first + step->count);

		if (bytes + size > span)
			break;
		bytes += size;
		cost += cost_of(size, habit->use);
	}
	author->plan->slots += step->count;
	author->basis.count += step->count;
	return bytes;
}

static struct step *
add_free(struct author *author, unsigned int spare_one_in)
{
	struct step *step = add(author, ACTION_FREE);

	step->one_in = spare_one_in;
	step->order = ONE_OF(author, ORDER_FIFO, ORDER_LIFO, ORDER_RANDOM);
	return step;
}

/* Something that happens to the live blocks, which span `bytes`. */
static void
add_change(struct author *author, size_t bytes)
{
	struct step *step = add(author,
	    ONE_OF(author, ACTION_CHURN, ACTION_CHURN, ACTION_TOUCH, ACTION_TOUCH, ACTION_SHRINK,
		ACTION_SHRINK, ACTION_DISCARD));

	step->one_in = ONE_OF(author, 1, 1, 2, 4);
	step->divisor = ONE_OF(author, 2, 3, 10, 100, 4000);
	step->order = ORDER_RANDOM;
	if (step->action != ACTION_CHURN && step->action != ACTION_TOUCH)
		return;
	if (step->action == ACTION_TOUCH || chance(author, 60))
		draw_manner(author, &step->habit);
	step->one_in =
	    MAX(step->one_in, (unsigned int)(cost_of(bytes, step->habit.use) / author->budget));
}

static void
add_growth(struct author *author)
{
	unsigned int rounds = ONE_OF(author, 1, 1, 2, 4, 8);
	size_t budget = author->budget;

	for (unsigned int i = 0; i < rounds; i++)
		budget = budget * 2 / 3;
	add_fill(author, budget, 2 * budget);
	struct step *step = add(author, ACTION_GROW);

	step->rounds = rounds;
	step->one_in = ONE_OF(author, 1, 1, 1, 2);
	if (chance(author, 30))
		step->habit.use = draw_use(author);
}

/* The same job several times, perhaps on one thread after another. */
static void
add_jobs(struct author *author, size_t span)
{
	struct plan *plan = author->plan;
	unsigned int jobs = ONE_OF(author, 2, 3, 4, 8), spared = ONE_OF(author, 0, 0, 0, 300);
	unsigned int stride = below(author, 2);

	add_fill(author, jobs > 3 ? author->budget / 2 : author->budget, span);
	const struct step fill = plan->steps[plan->count - 1];

	for (unsigned int job = 1; job < jobs; job++) {
		add_free(author, spared);
		author->basis.first_thread = (author->basis.first_thread + stride) % plan->threads;
		add(author, ACTION_FILL)->salt = fill.salt;
	}
}

static void
add_phase(struct author *author, bool is_first)
{
	struct step *basis = &author->basis;
	size_t span = author->budget * ONE_OF(author, 1, 2, 4, 8), bytes = author->budget;
	unsigned int kind = below(author, 100);

	span = MIN(span, SPAN_MAX);
	if (is_first || chance(author, 55))
		draw_sizes(author, &basis->habit);
	draw_manner(author, &basis->habit);
	basis->first = author->plan->slots;
	basis->count = 0;
	basis->crew = chance(author, 70) ? author->plan->threads : 1;
	basis->first_thread = below(author, author->plan->threads);
	if (kind < 18) {
		add_jobs(author, span);
	} else if (kind < 38) {
		add_growth(author);
	} else if (kind < 60) { /* The habit changes midway. */
		bytes = add_fill(author, author->budget / ONE_OF(author, 2, 2, 8), span / 2);
		draw_manner(author, &basis->habit);
		bytes += add_fill(author, author->budget / 2, span);
	} else {
		bytes = add_fill(author, author->budget, span);
	}
	for (unsigned int changes = ONE_OF(author, 0, 0, 1, 1, 2); changes > 0; changes--)
		add_change(author, MAX(bytes, basis->habit.most));
	if (chance(author, 88))
		add_free(author, ONE_OF(author, 0, 0, 0, 0, 2, 4, 10, 50, 300, 5000));
}

void
plan_make(struct plan *plan, unsigned int seed, double shrink)
{
	struct author author = { .plan = plan, .random = (uint64_t)seed << 32 };
	size_t budget = size_between(random_next(&author.random), 40 * MIB, 320 * MIB);

	author.budget = MAX(MIB, (size_t)((double)budget * shrink));
	*plan = (struct plan){ .threads = 1 };
	if (chance(&author, 45))
		plan->threads = ONE_OF(&author, 2, 2, 4, 8, 16, THREADS_MAX);
	plan->threads_exit = chance(&author, 40);
	for (unsigned int phases = ONE_OF(&author, 1, 1, 2, 2, PHASES_MAX); phases > 0; phases--)
		add_phase(&author, plan->count == 0);
	if (chance(&author, 20)) {
		author.basis.first = 0;
		author.basis.count = plan->slots;
		add_free(&author, 0);
	}
}

static void
print_size(const char *before, size_t bytes)
{
	if (bytes < 10 * KIB)
		printf("%s%zu B", before, bytes);
	else if (bytes < 10 * MIB)
		printf("%s%zu KiB", before, bytes / KIB);
	else
		printf("%s%zu MiB", before, bytes / MIB);
}

static void
print_use(struct use use)
{
	if (use.part == 0)
		printf(", untouched");
	else if (use.stride > PAGE_BYTES)
		print_size(
		    use.only_read ? ", read if zero every " : ", written every ", use.stride);
	else if (use.part > 1)
		printf(", first 1/%u written", use.part);
	else
		printf(", all written");
}

void
plan_print_step(const struct plan *plan, const struct step *step)
{
	static const char *const actions[] = { "fill", "replace", "use", "grow", "shrink",
		"MADV_DONTNEED", "free" };
	static const char *const calls[] = { "malloc", "calloc", "posix_memalign" };
	static const char *const orders[] = { [ORDER_FIFO] = "oldest first",
		[ORDER_LIFO] = "newest first",
		[ORDER_RANDOM] = "scattered" };

	printf("%s %zu slots from %zu", actions[step->action], step->count, step->first);
	if (step->one_in > 1)
		printf(" (%s 1 in %u)", step->action == ACTION_FREE ? "sparing" : "only",
		    step->one_in);
	if (step->action == ACTION_FILL || step->action == ACTION_CHURN) {
		printf(": %s", calls[step->habit.call]);
		print_size(" ", step->habit.least);
		if (step->habit.most > step->habit.least)
			print_size(" to ", step->habit.most);
		printf("%s", step->habit.huge ? ", MADV_HUGEPAGE" : "");
	}
	if (step->action == ACTION_GROW)
		printf(" by half, %u times", step->rounds);
	if (step->action <= ACTION_GROW)
		print_use(step->habit.use);
	if (step->action == ACTION_SHRINK)
		printf(" to 1/%u", step->divisor);
	if (step->action == ACTION_FREE)
		printf(", %s", orders[step->order]);
	if (plan->threads > 1)
		printf(
		    "; %s %u", step->crew > 1 ? "all, from thread" : "thread", step->first_thread);
}
