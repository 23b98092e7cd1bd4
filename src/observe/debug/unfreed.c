/*
 * unfreed.c: the checked blocks that are still live, summed by the backtrace of their allocation.
 * It reads only histories, so other threads may go on meanwhile.
 */
#include <sys/auxv.h>
#include <unistd.h>

#include "observe/debug/backtrace.h"
#include "observe/debug/find.h"
#include "observe/debug/slabs.h"

#define PLACES (1u << 17)
#define PROBES 64
#define LISTED_SITES 20

struct site {
	size_t bytes, blocks;
	uint32_t backtrace;
};

struct census {
	struct site all; /* With those for which there was no place. */
	struct site places[PLACES];
};

static void
count_piece(const struct piece *piece, void *arg)
{
	struct census *census = arg;
	const uint32_t backtrace = piece->history->allocated_at;
	const size_t bytes = piece_size(piece);

	if (piece_state(piece) != PIECE_LIVE)
		return;
	census->all.bytes += bytes;
	census->all.blocks++;
	for (size_t i = 0; i < PROBES; i++) {
		struct site *site = &census->places[(scramble(backtrace) + i) % PLACES];

		if (site->blocks == 0 || site->backtrace == backtrace) {
			*site = (struct site){ site->bytes + bytes, site->blocks + 1, backtrace };
			return;
		}
	}
}

/* Moves the largest to the front, in order. Returns how many those are. */
static size_t
rank(struct site places[PLACES])
{
	size_t count = 0;

	for (size_t i = 0; i < PLACES; i++) {
		const struct site site = places[i];
		size_t at = count;

		if (site.blocks == 0)
			continue;
		for (; at > 0 && places[at - 1].bytes < site.bytes; at--)
			places[at] = places[at - 1];
		places[at] = site;
		count = min_size(count + 1, LISTED_SITES);
	}
	return count;
}

static const char *
plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void
print_census(struct census *census)
{
	struct site rest = census->all;
	const size_t count = rank(census->places);
	/* Servers overwrite argv[0] with their title. */
	const char *program = (const char *)getauxval(AT_EXECFN);

	report("uma: %s (process %d) exits with %zu bytes in %zu block%s not freed",
	    program != NULL ? program : "?", getpid(), rest.bytes, rest.blocks,
	    plural(rest.blocks));
	if (debug.sample != 1)
		report("uma: These are only the checked ones, which are 1 in %zu", debug.sample);
	for (const struct site *site = census->places; site < census->places + count; site++) {
		report("uma: Leak of %zu bytes in %zu block%s", site->bytes, site->blocks,
		    plural(site->blocks));
		backtrace_print("allocated at", site->backtrace);
		rest.bytes -= site->bytes;
		rest.blocks -= site->blocks;
	}
	if (rest.blocks != 0)
		report("uma: Leak of %zu bytes in %zu block%s from other places", rest.bytes,
		    rest.blocks, plural(rest.blocks));
}

void
debug_report_unfreed(void)
{
	struct census *census = os_map_sparse(sizeof(*census), os_page_size());

	if (census == NULL) {
		report("uma: debug_leaks: no memory for the report");
		return;
	}
	ZONE_FOREACH (zone) {
		if (zone_owns_keg(zone) && zone->keg->watcher == &block_watcher)
			slabs_visit(zone->keg, count_piece, census);
	}
	find_each_large(count_piece, census);
	if (census->all.blocks != 0)
		print_census(census);
	os_unmap(census, sizeof(*census));
}
