/*
 * sites.c: a hash table of stacks in one mapping. As that fills, new stacks are cut shorter, and
 * at last they all share the site that has no frames.
 */
#include "observe/profile/sites.h"

#include <string.h>

#include "observe/unwind/walk.h"
#include "os/os.h"

#define WORD sizeof(uint64_t)
#define NO_SITE 0u
/* The first that is made. */
#define UNKNOWN_SITE ((uint32_t)(sizeof(struct sites) / WORD))

static_assert(SITE_MAX_FRAMES <= DEBUG_MAX_FRAMES, "a walk has room for a site");

struct profile profile;

struct key {
	uint16_t frames, owner_words;
	uint64_t words[SITE_MAX_FRAMES + SITE_OWNER_SIZE / WORD];
};

static struct site *
site_at(const struct sites *sites, uint32_t number)
{
	return (struct site *)((uintptr_t)sites + number * WORD);
}

/* Two threads may add the same one at once, and readers then merge the two. */
static uint32_t
intern(struct sites *sites, const struct key *key, size_t most_used_bytes)
{
	const size_t words = (size_t)key->frames + key->owner_words;
	const size_t bytes = sizeof(struct site) + words * WORD;
	uint64_t hash = 0;

	for (size_t i = 0; i < words; i++)
		hash = (hash << 7 | hash >> 57) + key->words[i];
	_Atomic uint32_t *chain = &sites->chains[scramble(hash) % SITES_CHAINS];
	uint32_t first = atomic_load(chain);

	for (uint32_t number = first; number != NO_SITE; number = site_at(sites, number)->next) {
		const struct site *known = site_at(sites, number);

		if (known->frames == key->frames && known->owner_words == key->owner_words &&
		    memcmp(known->words, key->words, words * WORD) == 0)
			return number;
	}
	if (peek(&sites->used_bytes) + bytes > most_used_bytes)
		return NO_SITE;
	const size_t offset = tally(&sites->used_bytes, bytes);

	if (offset + bytes > SITES_BYTES)
		return NO_SITE;
	const uint32_t number = (uint32_t)(offset / WORD);
	struct site *site = site_at(sites, number);

	site->frames = key->frames;
	site->owner_words = key->owner_words;
	memcpy(site->words, key->words, words * WORD);
	do
		site->next = first;
	while (!atomic_compare_exchange_weak(chain, &first, number));
	return number;
}

bool
sites_start(void)
{
	struct sites *sites = os_map_sparse(SITES_BYTES, os_page_size());

	if (sites == NULL)
		return false;
	poke(&sites->used_bytes, sizeof(*sites));
	intern(sites, &(struct key){}, SITES_BYTES);
	atomic_store(&profile.sites, sites);
	return true;
}

uint32_t
sites_find(const void *origin, const char *kind, const char *name)
{
	static const struct {
		size_t frames, most_used_bytes;
	} tries[] = { { SITE_MAX_FRAMES, SITES_BYTES / 2 }, { 16, SITES_BYTES / 4 * 3 },
		{ 4, SITES_BYTES } };
	char owner[SITE_OWNER_SIZE] = "";
	struct walk walk;
	struct key key;

	if (kind != NULL)
		stpcpy(stpcpy(stpcpy(owner, kind), " "), name);
	key.owner_words = kind != NULL ? (uint16_t)(strlen(owner) / WORD + 1) : 0;
	walk_forget_other_stacks(origin);
	walk_start(&walk, origin);
	walk_to(&walk, SITE_MAX_FRAMES);
	for (size_t i = 0; i < COUNT_OF(tries); i++) {
		key.frames = (uint16_t)min_size(walk.count, tries[i].frames);
		for (size_t frame = 0; frame < key.frames; frame++)
			key.words[frame] = walk.frames[frame].pc;
		memcpy(key.words + key.frames, owner, key.owner_words * WORD);
		uint32_t number = intern(peek(&profile.sites), &key, tries[i].most_used_bytes);

		if (number != NO_SITE)
			return number;
	}
	return UNKNOWN_SITE;
}

/* `sign` is 1 or -1. A trial at odds of n, for b bytes, adds n(n - 1)b^2 to the variance. */
static void
count_live(const struct sample *sample, uint64_t sign)
{
	_Atomic uint64_t *figures = site_at(peek(&profile.sites), sample->site)->figures;
	const uint64_t bytes = sample->odds * sample->bytes;

	tally(&figures[LIVE_COUNT], sign * sample->odds);
	tally(&figures[LIVE_BYTES], sign * bytes);
	tally(&figures[LIVE_VARIANCE],
	    sign * (bytes / VARIANCE_UNIT_BYTES) * ((bytes - sample->bytes) / VARIANCE_UNIT_BYTES));
	tally(&profile.live, sign);
}

void
profile_count_allocated(const struct sample *sample)
{
	_Atomic uint64_t *figures = site_at(peek(&profile.sites), sample->site)->figures;

	tally(&figures[TOTAL_COUNT], sample->odds);
	tally(&figures[TOTAL_BYTES], sample->odds * sample->bytes);
	count_live(sample, 1);
}

void
profile_count_freed(const struct sample *sample)
{
	count_live(sample, UINT64_MAX);
}

static bool
is_whole(const struct sites *sites, size_t bytes, uint32_t number)
{
	const struct site *site = site_at(sites, number);
	const size_t start = number * WORD + sizeof(*site);

	return number >= UNKNOWN_SITE && start <= bytes && site->frames <= SITE_MAX_FRAMES &&
	    site->owner_words <= SITE_OWNER_SIZE / WORD &&
	    start + ((size_t)site->frames + site->owner_words) * WORD <= bytes;
}

bool
sites_visit(const struct sites *sites, size_t bytes, site_visitor *visit, void *arg)
{
	size_t most_left = bytes / sizeof(struct site);

	for (size_t i = 0; i < SITES_CHAINS; i++) {
		for (uint32_t number = atomic_load(&sites->chains[i]); number != NO_SITE;
		    number = site_at(sites, number)->next) {
			if (most_left-- == 0 || !is_whole(sites, bytes, number))
				return false;
			visit(site_at(sites, number), arg);
		}
	}
	return true;
}
