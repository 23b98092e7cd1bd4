/*
 * item.c: allocating and freeing items, where there is more to do than pop and push: checks of the
 * flags, ctor and dtor, and M_ZERO.
 */
#include "api/api.h"
#include "conf/conf.h"
#include "keg/callback.h"
#include "observe/debug/backtrace.h"
#include "observe/debug/mode.h"
#include "observe/profile/profile.h"
#include "observe/trace/recorder.h"
#include "os/topology.h"

void
api_check_flags_slow(const char *who, int flags)
{
	const char *fault = "exactly one of M_NOWAIT and M_WAITOK is needed";

	if (flags & M_EXEC)
		fault = "M_EXEC is not supported";
	else if ((flags & (M_NOWAIT | M_WAITOK)) == M_WAITOK)
		fault = "M_NOVM contradicts M_WAITOK";
	panic("%s: allocation flags %#x: %s", who, (unsigned)flags, fault);
}

static inline int
checked(const struct uma_zone *zone, int flags)
{
	api_check_flags(zone->name, flags);
	return flags & ~M_INTERNAL_FLAGS;
}

/* An item that its ctor refused was never allocated, and goes below the caches. */
static COLD void *
refuse(struct uma_zone *zone, void *item)
{
	tally(&zone->allocs, UINT64_MAX);
	tally(&zone->fails, 1);
	zone_release(zone, &item, 1);
	return NULL;
}

static inline bool
run_ctor(const struct uma_zone *zone, void *item, void *arg, int flags)
{
	if (zone->ctor != NULL && unlikely(zone->ctor(item, (int)zone->size, arg, flags) != 0))
		return false;
	if (flags & M_ZERO)
		memset(item, 0, zone->size);
	return true;
}

static NOINLINE void *
construct_diverted(struct uma_zone *zone, void *item, void *arg, int flags)
{
	if (item != NULL && debug_injects_failure(flags)) {
		item = refuse(zone, item);
	} else if (item != NULL) {
		debug_item_allocated(zone, item, BACKTRACE_ORIGIN);
		if (!run_ctor(zone, item, arg, flags)) {
			debug_item_freed(zone, item, BACKTRACE_ORIGIN);
			debug_item_destructed(zone, item);
			item = refuse(zone, item);
		}
	}
	recorder_note_item(TRACE_ZALLOC, zone, item, flags);
	return item;
}

/* An SMR zone's dtor runs later. */
static NOINLINE void
destruct_diverted(struct uma_zone *zone, void *item, void *arg)
{
	recorder_note_item(TRACE_ZFREE, zone, item, 0);
	debug_item_freed(zone, item, BACKTRACE_ORIGIN);
	if (zone->smr == NULL && zone->dtor != NULL)
		zone->dtor(item, (int)zone->size, arg);
	if (zone->smr == NULL)
		debug_item_destructed(zone, item);
}

static inline void
destruct(struct uma_zone *zone, void *item, void *arg)
{
	if (unlikely(zone->diverted))
		destruct_diverted(zone, item, arg);
	else if (zone->dtor != NULL)
		zone->dtor(item, (int)zone->size, arg);
}

/* NULL stays NULL. */
static inline void *
construct(struct uma_zone *zone, void *item, void *arg, int flags)
{
	if (unlikely(zone->diverted))
		item = construct_diverted(zone, item, arg, flags);
	else if (likely(item != NULL) && !run_ctor(zone, item, arg, flags))
		item = refuse(zone, item);
	return unlikely(zone_is_profiled(zone)) ? profile_item_allocated(zone, item) : item;
}

/* Every call that another zone's callback makes comes this way. */
static inline void
note_caller(struct uma_zone *zone)
{
	const unsigned holder =
	    unlikely(this_thread.callback_depth != 0) ? callback_family() : NO_FAMILY;

	if (holder != NO_FAMILY)
		family_note_supplier(holder, zone_join_family(zone));
}

static inline void
enter_plain(struct uma_zone *zone, const char *call, int flags)
{
	note_caller(zone);
	api_require(zone, call, zone->smr == NULL,
	    "an SMR zone takes only uma_zalloc_smr and uma_zfree_smr");
	api_require(zone, call, !(flags & M_ZERO && zone_has(zone, UMA_ZONE_PCPU)),
	    "M_ZERO on a per-CPU zone needs uma_zalloc_pcpu");
}

void *
uma_zalloc_slow(uma_zone_t zone, void *arg, int flags)
{
	flags = checked(zone, flags);
	enter_plain(zone, "uma_zalloc", flags);
	return construct(zone, cache_alloc(zone, flags), arg, flags);
}

void
uma_zfree_slow(uma_zone_t zone, void *item, void *arg)
{
	enter_plain(zone, "uma_zfree", 0);
	profile_items_freed(zone, &item, 1);
	destruct(zone, item, arg);
	cache_free(zone, item, 0);
}

void
uma_zfree_late(uma_zone_t zone)
{
	cache_flush(zone, thread_bound(), zone->smr != NULL ? zone->side_slot : zone->slot, 0);
}

static NOINLINE size_t
alloc_batch_slow(struct uma_zone *zone, void **items, size_t count, int flags)
{
	size_t done = 0;

	flags = checked(zone, flags);
	enter_plain(zone, "uma_zalloc_batch", flags);
	while (done < count) {
		/* Two batches that each slept holding part of the limit could wait for ever. */
		int may_sleep = done > 0 && limit_applies(zone) ? without_waiting(flags) : flags;
		size_t end = done + cache_alloc_many(zone, items + done, count - done, may_sleep);

		if (end == done)
			break;
		if (zone->ctor == NULL && !(flags & M_ZERO) && !zone->diverted &&
		    !zone_is_profiled(zone))
			done = end;
		for (size_t i = done; i < end; i++)
			if ((items[done] = construct(zone, items[i], NULL, flags)) != NULL)
				done++;
		if (done < end)
			break;
	}
	return done;
}

size_t
uma_zalloc_batch(uma_zone_t zone, void **items, size_t count, int flags)
{
	void **popped;

	if (likely(UMA_FLAGS_ARE_PLAIN(flags) && count - 1 < BUCKET_MAX_ITEMS &&
		uma_cache_pop(UMA_HEAD_CACHE(zone, HEAD_PLAIN, alloc_offset), count, &popped))) {
		stack_copy(items, popped, count);
		return count;
	}
	return alloc_batch_slow(zone, items, count, flags);
}

static NOINLINE void
free_batch_slow(struct uma_zone *zone, void **items, size_t count)
{
	enter_plain(zone, "uma_zfree_batch", 0);
	profile_items_freed(zone, items, count);
	for (size_t i = 0; (zone->dtor != NULL || zone->diverted) && i < count; i++)
		destruct(zone, items[i], NULL);
	cache_free_many(zone, items, count);
}

void
uma_zfree_batch(uma_zone_t zone, void **items, size_t count)
{
	struct uma_cache *cache = UMA_HEAD_CACHE(zone, HEAD_PLAIN, free_offset);
	size_t pushed = stack_push_many(cache, &cache->ceil, items, count);

	if (unlikely(pushed < count))
		free_batch_slow(zone, items + pushed, count - pushed);
}

void *
uma_zalloc_domain(uma_zone_t zone, void *arg, int domain, int flags)
{
	flags = checked(zone, flags);
	enter_plain(zone, __func__, flags);
	REQUIRE(zone, zone_has(zone, UMA_ZONE_FIRSTTOUCH), "the zone is not first-touch");
	REQUIRE(zone, (unsigned)domain < topology_domains(), "there is no such domain");
	if (topology_domains() == 1)
		return uma_zalloc_slow(zone, arg, flags);
	return construct(
	    zone, cache_alloc_single(zone, (unsigned)domain, flags | M_STRICT_DOMAIN), arg, flags);
}

bool
uma_zshould_move(uma_zone_t zone, const void *item)
{
	return zone->keg != NULL && zone->smr == NULL && cache_should_move(zone, item);
}

void *
uma_zalloc_direct(uma_zone_t zone, void *arg, int flags)
{
	flags = checked(zone, flags);
	enter_plain(zone, __func__, flags);
	return construct(zone, cache_alloc_direct(zone, flags), arg, flags);
}

void
uma_zfree_direct(uma_zone_t zone, void *item, void *arg)
{
	if (item == NULL)
		return;
	enter_plain(zone, __func__, 0);
	profile_items_freed(zone, &item, 1);
	destruct(zone, item, arg);
	cache_free_direct(zone, item);
}

void
uma_zwait(uma_zone_t zone)
{
	if (zone->smr == NULL) {
		uma_zfree(zone, uma_zalloc(zone, M_WAITOK));
		return;
	}
	void *item = uma_zalloc_smr(zone, M_WAITOK);

	if (item != NULL)
		uma_zfree_smr(zone, item);
}

void *
uma_zalloc_pcpu_arg(uma_zone_t zone, void *arg, int flags)
{
	REQUIRE(zone, zone_has(zone, UMA_ZONE_PCPU), "the zone is not per-CPU");
	char *item = uma_zalloc_arg(zone, arg, flags & ~M_ZERO);

	for (unsigned cpu = 0; item != NULL && flags & M_ZERO && cpu < topology_cpus(); cpu++)
		memset(zpcpu_get_cpu(item, cpu), 0, zone->size);
	return item;
}

void *
uma_zalloc_pcpu(uma_zone_t zone, int flags)
{
	return uma_zalloc_pcpu_arg(zone, NULL, flags);
}

void
uma_zfree_pcpu_arg(uma_zone_t zone, void *item, void *arg)
{
	REQUIRE(zone, zone_has(zone, UMA_ZONE_PCPU), "the zone is not per-CPU");
	uma_zfree_arg(zone, item, arg);
}

void
uma_zfree_pcpu(uma_zone_t zone, void *item)
{
	uma_zfree_pcpu_arg(zone, item, NULL);
}

void *
uma_zalloc_smr_slow(uma_zone_t zone, int flags)
{
	flags = checked(zone, flags);
	note_caller(zone);
	api_require(zone, "uma_zalloc_smr", zone->smr != NULL, "the zone has no SMR");
	return construct(zone, cache_alloc(zone, flags), NULL, flags);
}

void
uma_zfree_smr_slow(uma_zone_t zone, void *item)
{
	note_caller(zone);
	api_require(zone, "uma_zfree_smr", zone->smr != NULL, "the zone has no SMR");
	api_require(zone, "uma_zfree_smr", item != NULL, "the item is NULL");
	api_require(
	    zone, "uma_zfree_smr", !epoch_in_section(zone->smr), "called in a read section");
	profile_items_freed(zone, &item, 1);
	if (unlikely(zone->diverted))
		destruct_diverted(zone, item, NULL);
	cache_free(zone, item, 0);
}
