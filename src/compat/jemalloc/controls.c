/*
 * controls.c: what mallctl()'s names mean here. A name that libuma can give no true answer for is
 * left out, and a value that it cannot honour is refused.
 */
#include "compat/jemalloc/controls.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "compat/jemalloc/arenas.h"
#include "observe/profile/print.h"
#include "pool/purge.h"
#include "reclaim/reclaim.h"

#define DECAY_MS (5 * TICK_MS)
#define DECAY_NEVER UINT64_MAX
#define DUMP_PREFIX "jeprof"

struct arena_use arena_uses[ALL_ARENAS];
static struct numbers arena_numbers, cache_numbers;
static THREAD_LOCAL unsigned thread_arena;

/* Arena 0 is always there, so the others' numbers are one higher than those taken for them. */
static uint64_t
arena_count(const struct subject *)
{
	return 1 + peek(&arena_numbers.end);
}

/* Past the last class, sizes go on in the same steps. */
static uint64_t
large_count(const struct subject *)
{
	return class_of_medium(POOL_MAX_BYTES) + 1 - CLASS_COUNT;
}

bool
subject_take(struct subject *subject, char word, size_t number)
{
	if (word != WORD_ARENA) {
		subject->index = number;
		return number < (word == WORD_CLASS ? CLASS_COUNT : large_count(subject));
	}
	/* An older way to name them all. */
	subject->arena = number == arena_count(subject) ? ALL_ARENAS : number;
	return subject->arena == ALL_ARENAS || number < arena_count(subject);
}

/* Every block counts as arena 0's. */
static bool
is_whole_heap(const struct subject *subject)
{
	return subject->arena == 0 || subject->arena == ALL_ARENAS;
}

/* Some programs follow these pointers without looking for an error. */
static uint64_t
no_count(const struct subject *subject)
{
	static const uint64_t zero;

	(void)subject;
	return (uint64_t)&zero;
}

static uint64_t
constant(const struct subject *subject)
{
	return subject->arg;
}

/* For a choice that is not open. */
static int
keep(const struct subject *subject, uint64_t value)
{
	return value == subject->arg ? 0 : EFAULT;
}

static int
keep_text(const struct subject *subject, uint64_t text)
{
	return text == 0 || strcmp((char *)text, (char *)subject->arg) == 0 ? 0 : EFAULT;
}

static uint64_t
figure(const struct subject *subject)
{
	return is_whole_heap(subject) ? figure_at(subject->arg + subject->index) : 0;
}

static int
next_epoch(const struct subject *, uint64_t)
{
	figures_refresh();
	return 0;
}

static uint64_t
page_size(const struct subject *)
{
	return os_page_size();
}

static uint64_t
largest_cached(const struct subject *)
{
	return conf.zone_max;
}

static uint64_t
size_of_class(const struct subject *subject)
{
	return class_size((unsigned)(subject->arg + subject->index));
}

static uint64_t
slab_items(const struct subject *subject)
{
	const struct uma_zone *zone = class_zone((unsigned)subject->index);

	return zone != NULL ? zone->keg->layout.slab_items : NOT_CREATED;
}

static int
apply(const char *settings)
{
	return uma_conf_set(settings, NULL) == 0 ? 0 : EFAULT;
}

static uint64_t
background(const struct subject *)
{
	return conf.background && conf.extras;
}

static int
set_background(const struct subject *, uint64_t on)
{
	return on && !conf.extras ? EFAULT : apply(on ? "background=on" : "background=off");
}

/* A trim may decide that there is too little to gain from the caches, but free pages always go. */
static int
purge(const struct subject *, uint64_t)
{
	trim_heap();
	purge_dirty(SIZE_MAX);
	return 0;
}

static int
decay(const struct subject *, uint64_t)
{
	upcall_if_due(IN_ALLOC);
	return 0;
}

static uint64_t
decay_ms(const struct subject *)
{
	return conf.hold_free != 0 ? DECAY_NEVER : conf.keep_free == 0 ? 0 : DECAY_MS;
}

static int
set_decay_ms(const struct subject *subject, uint64_t ms)
{
	static _Atomic size_t former_keep_free = 32 * MIB;
	char settings[128];

	if (ms == decay_ms(subject))
		return 0;
	if (!is_whole_heap(subject) || (ms != 0 && ms != DECAY_MS && ms != DECAY_NEVER))
		return EFAULT;
	if (conf.keep_free != 0)
		poke(&former_keep_free, conf.keep_free);
	(void)snprintf(settings, sizeof(settings), "keep_free=%zu,hold_free=%zu,earn_surplus=%d",
	    ms == 0 ? 0 : peek(&former_keep_free), ms == DECAY_NEVER ? SIZE_MAX / 4 : 0, ms != 0);
	const int error = apply(settings);

	return error != 0 || ms == DECAY_NEVER ? error : purge(subject, 0);
}

static uint64_t
take_number(struct numbers *numbers)
{
	for (unsigned number = 0; number < MOST_NUMBERS; number++) {
		if (peek(&numbers->taken[number]) || atomic_exchange(&numbers->taken[number], true))
			continue;
		for (unsigned end = peek(&numbers->end); end <= number &&
		    !atomic_compare_exchange_weak(&numbers->end, &end, number + 1);)
			continue;
		return number;
	}
	return NOT_CREATED;
}

static bool
is_taken(const struct numbers *numbers, uint64_t number)
{
	return number < MOST_NUMBERS && peek(&numbers->taken[number]);
}

static uint64_t
create_arena(const struct subject *)
{
	const uint64_t number = take_number(&arena_numbers);

	return number != NOT_CREATED ? number + 1 : number;
}

static uint64_t
arena_exists(const struct subject *subject)
{
	return is_whole_heap(subject) || is_taken(&arena_numbers, subject->arena - 1);
}

/* Its blocks cannot be found, so this works only if it is known to have none. */
static int
reset_arena(const struct subject *subject, uint64_t)
{
	if (!is_taken(&arena_numbers, subject->arena - 1))
		return EFAULT;
	const struct arena_use *use = &arena_uses[subject->arena + 1];

	return peek(&use->blocks) == 0 && !peek(&use->uncounted) ? 0 : EFAULT;
}

static int
destroy_arena(const struct subject *subject, uint64_t)
{
	const int error = reset_arena(subject, 0);

	if (error == 0)
		atomic_store(&arena_numbers.taken[subject->arena - 1], false);
	return error;
}

static uint64_t
own_arena(const struct subject *)
{
	return thread_arena;
}

static int
set_own_arena(const struct subject *, uint64_t arena)
{
	if (arena != 0 && !is_taken(&arena_numbers, arena - 1))
		return EFAULT;
	poke(&arena_uses[arena + 1].uncounted, true);
	thread_arena = (unsigned)arena;
	return 0;
}

static int
flush_own_cache(const struct subject *, uint64_t)
{
	cache_flush_all(vcpu_current(), zone_is_plain);
	return 0;
}

static uint64_t
create_cache(const struct subject *)
{
	return take_number(&cache_numbers);
}

static int
flush_cache(const struct subject *subject, uint64_t cache)
{
	return is_taken(&cache_numbers, cache) ? flush_own_cache(subject, 0) : EFAULT;
}

static int
destroy_cache(const struct subject *subject, uint64_t cache)
{
	const int error = flush_cache(subject, cache);

	if (error == 0)
		atomic_store(&cache_numbers.taken[cache], false);
	return error;
}

static uint64_t
is_sampling(const struct subject *)
{
	return peek(&profile.on);
}

static int
set_sampling(const struct subject *subject, uint64_t on)
{
	return apply(on ? "profile=on" : "profile=off") == 0 && is_sampling(subject) == on ? 0
											   : EFAULT;
}

static uint64_t
log_of_interval(const struct subject *)
{
	return floor_log2(max_size(conf.profile_interval, 1));
}

static int
dump_profile(const struct subject *, uint64_t path)
{
	static _Atomic unsigned dumps;
	char name[64];

	if (path == 0) {
		const unsigned number = tally(&dumps, 1);

		(void)snprintf(
		    name, sizeof(name), DUMP_PREFIX ".%d.%u.m%u.heap", getpid(), number, number);
	}
	return profile_write(path != 0 ? (const char *)path : name) == 0 ? 0 : EFAULT;
}

#define VALUE(word, type, ...) { .name = (word), .size = sizeof(type), __VA_ARGS__ }
#define FIXED(word, type, value) VALUE(word, type, .read = constant, .arg = (uint64_t)(value))
#define FIGURE(word, type, which) VALUE(word, type, .read = figure, .arg = (which))
#define ACTION(word, function) { .name = (word), .write = (function) }

const struct control controls[] = {
	VALUE("epoch", uint64_t, .read = figure, .write = next_epoch, .arg = FIGURE_EPOCH),
	FIGURE("stats.allocated", size_t, FIGURE_ALLOCATED),
	FIGURE("stats.active", size_t, FIGURE_ACTIVE),
	FIGURE("stats.metadata", size_t, FIGURE_METADATA),
	FIGURE("stats.resident", size_t, FIGURE_RESIDENT),
	FIGURE("stats.mapped", size_t, FIGURE_RESIDENT),
	FIGURE("stats.retained", size_t, FIGURE_RETAINED),
	FIGURE("stats.background_thread.num_threads", size_t, FIGURE_HELPERS),
	FIGURE("stats.arenas.A.small.allocated", size_t, FIGURE_SMALL_BYTES),
	FIGURE("stats.arenas.A.large.allocated", size_t, FIGURE_LARGE_BYTES),
	FIGURE("stats.arenas.A.resident", size_t, FIGURE_RESIDENT),
	FIGURE("stats.arenas.A.pactive", size_t, FIGURE_ACTIVE_PAGES),
	FIGURE("stats.arenas.A.pdirty", size_t, FIGURE_DIRTY_PAGES),
	FIGURE("stats.arenas.A.pmuzzy", size_t, FIGURE_LAZY_PAGES),
	FIGURE("stats.arenas.A.dirty_purged", uint64_t, FIGURE_PURGED_PAGES),
	FIGURE("stats.arenas.A.nthreads", unsigned, FIGURE_THREADS),
	FIGURE("stats.arenas.A.bins.C.curregs", size_t, FIGURE_CLASS_BLOCKS),
	FIGURE("stats.arenas.A.bins.C.curslabs", size_t, FIGURE_CLASS_SLABS),

	/* Programs read the leading numbers, and show the rest. */
	FIXED("version", char *, "5.3.0-0-libuma-" UMA_VERSION),
	FIXED("config.stats", bool, true),
	FIXED("config.debug", bool, false),
	FIXED("config.fill", bool, false),
	FIXED("opt.narenas", unsigned, 1),
	FIXED("opt.percpu_arena", char *, "disabled"),
	FIXED("opt.tcache", bool, true),
	FIXED("arenas.quantum", size_t, MALLOC_ALIGN),
	VALUE("arenas.page", size_t, .read = page_size),
	VALUE("arenas.tcache_max", size_t, .read = largest_cached),
	FIXED("arenas.nbins", unsigned, CLASS_COUNT),
	VALUE("arenas.bin.C.size", size_t, .read = size_of_class),
	VALUE("arenas.bin.C.nregs", uint32_t, .read = slab_items, .creates = true),
	VALUE("arenas.nlextents", unsigned, .read = large_count),
	VALUE("arenas.lextent.L.size", size_t, .read = size_of_class, .arg = CLASS_COUNT),

	VALUE("background_thread", bool, .read = background, .write = set_background),
	VALUE("opt.background_thread", bool, .read = background),
	ACTION("arena.A.purge", purge),
	ACTION("arena.A.decay", decay),
	VALUE("arena.A.dirty_decay_ms", ssize_t, .read = decay_ms, .write = set_decay_ms),
	VALUE("arenas.dirty_decay_ms", ssize_t, .read = decay_ms, .write = set_decay_ms),
	VALUE("opt.dirty_decay_ms", ssize_t, .read = decay_ms),
	VALUE("arena.A.muzzy_decay_ms", ssize_t, .read = constant, .write = keep),
	VALUE("arenas.muzzy_decay_ms", ssize_t, .read = constant, .write = keep),
	FIXED("opt.muzzy_decay_ms", ssize_t, 0),

	VALUE("arenas.narenas", unsigned, .read = arena_count),
	VALUE("arenas.create", unsigned, .read = create_arena, .creates = true),
	VALUE("arena.A.initialized", bool, .read = arena_exists),
	VALUE("arena.A.dss", char *, .read = constant, .write = keep_text,
	    .arg = (uint64_t)"disabled"),
	ACTION("arena.A.reset", reset_arena),
	ACTION("arena.A.destroy", destroy_arena),
	VALUE("thread.arena", unsigned, .read = own_arena, .write = set_own_arena),

	VALUE("thread.tcache.enabled", bool, .read = constant, .write = keep, .arg = true),
	ACTION("thread.tcache.flush", flush_own_cache),
	ACTION("thread.idle", flush_own_cache),
	VALUE("thread.allocatedp", uint64_t *, .read = no_count, .is_absent = true),
	VALUE("thread.deallocatedp", uint64_t *, .read = no_count, .is_absent = true),
	VALUE("tcache.create", unsigned, .read = create_cache, .creates = true),
	VALUE("tcache.flush", unsigned, .write = flush_cache),
	VALUE("tcache.destroy", unsigned, .write = destroy_cache),

	/* Sampling can start at any time, as it can in jemalloc once these two are set. */
	FIXED("config.prof", bool, true),
	FIXED("opt.prof", bool, true),
	FIXED("opt.prof_prefix", char *, DUMP_PREFIX),
	VALUE("prof.active", bool, .read = is_sampling, .write = set_sampling),
	VALUE("thread.prof.active", bool, .read = constant, .write = keep, .arg = true),
	VALUE("prof.lg_sample", size_t, .read = log_of_interval),
	VALUE("prof.dump", char *, .write = dump_profile, .value_optional = true),
};

const size_t control_count = COUNT_OF(controls);
