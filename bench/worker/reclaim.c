/*
 * reclaim.c: readers look at a table of objects that a writer replaces and retires.
 *
 * Built once for each scheme of safe reclamation. SCHEME is a header with its inline functions.
 */
#include <stdatomic.h>

#include SCHEME

static void *_Atomic *table;

static void
fill_table(const struct load *load)
{
	scheme_t scheme = scheme_open(load);

	table = scratch(load->live, sizeof(*table));
	for (size_t i = 0; i < load->live; i++)
		table[i] = written(scheme_get(scheme, load->size), 1);
}

/* An operation is a read section that reads one object. `live` is a power of two. */
static size_t
read_round(struct member *member)
{
	size_t mask = member->load->live - 1;
	scheme_t scheme = member->state;
	void *_Atomic *objects = table;

	for (size_t i = 0; i < ROUND_ITEMS; i++) {
		scheme_enter(scheme);
		read_back(atomic_load_explicit(&objects[i & mask], memory_order_acquire), 1);
		scheme_exit(scheme);
	}
	return ROUND_ITEMS;
}

static void
read_body(struct member *member)
{
	member->state = scheme_attach();
	time_rounds(member, read_round);
	scheme_detach(member->state);
}

WORKLOAD(smr_read)
{
	fill_table(load);
	team_run(load, read_body, NULL);
}

/* An operation is an object allocated, published in another's place, and that one retired. */
static size_t
retire_round(struct member *member)
{
	size_t mask = member->load->live - 1, size = member->load->size;
	scheme_t scheme = member->state;
	void *_Atomic *objects = table;

	for (size_t i = 0; i < ROUND_ITEMS; i++) {
		/* Relaxed: this thread is the only writer. */
		void *old = atomic_load_explicit(&objects[i & mask], memory_order_relaxed);

		atomic_store_explicit(
		    &objects[i & mask], written(scheme_get(scheme, size), 1), memory_order_release);
		scheme_retire(scheme, old);
	}
	return ROUND_ITEMS;
}

static void
retire_body(struct member *member)
{
	member->state = scheme_attach();
	time_rounds(member, retire_round);
	scheme_detach(member->state);
}

static void
read_meanwhile(struct member *member)
{
	member->state = scheme_attach();
	while (!team_finished())
		read_round(member);
	scheme_detach(member->state);
}

WORKLOAD(smr_retire)
{
	fill_table(load);
	team_run(load, retire_body, read_meanwhile);
}
