/*
 * create.c: creating and destroying zones, and refusing what the kernel would panic on.
 */
#include "api/api.h"
#include "conf/conf.h"
#include "observe/debug/mode.h"
#include "observe/profile/profile.h"
#include "observe/trace/recorder.h"
#include "os/topology.h"
#include "process/boot.h"

#define PUBLIC_FLAGS (2u * UMA_ZONE_NOKASAN - 1)

static _Atomic unsigned cache_align_mask;

static const char *
fault_in_flags(uint32_t flags)
{
	static const struct {
		uint32_t both;
		const char *fault;
	} contradictions[] = {
#define CONTRADICTION(a, b) { (a) | (b), #a " contradicts " #b }
		CONTRADICTION(UMA_ZONE_NOBUCKET, UMA_ZONE_MAXBUCKET),
		CONTRADICTION(UMA_ZONE_FIRSTTOUCH, UMA_ZONE_ROUNDROBIN),
		CONTRADICTION(UMA_ZONE_VM, UMA_ZONE_NOTOUCH),
		CONTRADICTION(UMA_ZONE_VM, UMA_ZONE_PCPU),
		CONTRADICTION(UMA_ZONE_PCPU, UMA_ZONE_CACHESPREAD),
		CONTRADICTION(UMA_ZONE_NOTOUCH, UMA_ZONE_ZINIT),
	};

	if (flags & ~PUBLIC_FLAGS)
		return "unknown zone flags";
	if (flags & UMA_ZONE_SECONDARY)
		return "UMA_ZONE_SECONDARY is for uma_zsecond_create to set";
	for (size_t i = 0; i < COUNT_OF(contradictions); i++)
		if ((flags & contradictions[i].both) == contradictions[i].both)
			return contradictions[i].fault;
	return NULL;
}

static void
check_args(const struct zone_args *args)
{
	const char *fault = fault_in_flags(args->flags);
	char name[NAME_SIZE];

	name_copy(name, args->name);
	if (fault != NULL)
		panic("zone %s: %s", name, fault);
	if (args->size == 0 || args->size > UMA_MAX_ITEM_SIZE)
		panic("zone %s: item size %zu is not from 1 byte to 1 GiB", name, args->size);
	if (!is_power_of_two(args->align) || args->align > UMA_MAX_ITEM_SIZE)
		panic(
		    "zone %s: alignment mask %#zx is not one less than a power of two up to 1 GiB",
		    name, args->align - 1);
	if (args->flags & UMA_ZONE_PCPU && max_size(args->size, args->align) > UMA_PCPU_ALLOC_SIZE)
		panic("zone %s: a per-CPU item has at most %d bytes", name, UMA_PCPU_ALLOC_SIZE);
}

/* Needs setup_lock. `smr` is the context to share, if the flags ask for one and it exists. */
static struct uma_zone *
create_locked(struct zone_args *args, struct smr *smr)
{
	if (args->policy == NULL)
		args->policy = &conf.policy;
	if (!(args->flags & (UMA_ZONE_FIRSTTOUCH | UMA_ZONE_ROUNDROBIN)))
		args->flags |= args->flags & (ZONE_CACHE | UMA_ZONE_NOTPAGE) ? UMA_ZONE_ROUNDROBIN
									     : UMA_ZONE_FIRSTTOUCH;
	args->smr = smr;
	if (args->flags & UMA_ZONE_SMR && smr == NULL &&
	    (args->smr = epoch_create(args->name, 0)) == NULL)
		return NULL;
	struct uma_zone *zone = zone_create(args);

	/* The zone has its own reference, so this is not the last unless all is about to end. */
	if (zone != NULL && args->smr != smr)
		atomic_fetch_sub(&args->smr->references, 1);
	if (zone != NULL)
		profile_watch_zone(zone);
	return zone;
}

/* Creates `*zone` unless it exists. */
static struct uma_zone *
create(struct uma_zone *_Atomic *once, struct zone_args *args, struct smr *smr)
{
	struct uma_zone *zone = NULL;
	char name[NAME_SIZE];

	poke(&topology_places, true);
	if (boot_heap()) {
		debug_prepare_zone(args);
		lock_acquire(&setup_lock, LOCK_SETUP);
		args->diverted |= recorder_start();
		zone = once != NULL && peek(once) != NULL ? peek(once) : create_locked(args, smr);
		if (once != NULL)
			atomic_store(once, zone);
		lock_release(&setup_lock);
	}
	if (zone != NULL) {
		recorder_note_zone(zone);
		return zone;
	}
	name_copy(name, args->name);
	panic("zone %s: cannot create it: out of memory, or all %u slots for zones are taken", name,
	    SLOT_COUNT - SLOT_FIRST_FREE);
}

uma_zone_t
uma_zcreate(const char *name, size_t size, uma_ctor ctor, uma_dtor dtor, uma_init uminit,
    uma_fini fini, int align, uint32_t flags)
{
	struct zone_args args = { .name = name,
		.size = size,
		.align = (size_t)(unsigned)align + 1,
		.flags = flags,
		.ctor = ctor,
		.dtor = dtor,
		.init = uminit,
		.fini = fini };

	check_args(&args);
	return create(NULL, &args, NULL);
}

uma_zone_t
uma_zsecond_create(const char *name, uma_ctor ctor, uma_dtor dtor, uma_init zinit, uma_fini zfini,
    uma_zone_t primary)
{
	REQUIRE(primary, primary->keg != NULL, "a cache zone has no keg to share");
	struct zone_args args = { .name = name,
		.size = primary->size,
		.flags = (peek(&primary->flags) & PUBLIC_FLAGS) | UMA_ZONE_SECONDARY,
		.ctor = ctor,
		.dtor = dtor,
		.zinit = zinit,
		.zfini = zfini,
		.keg = primary->keg };

	return create(NULL, &args, primary->smr);
}

uma_zone_t
uma_zcache_create(const char *name, int size, uma_ctor ctor, uma_dtor dtor, uma_init zinit,
    uma_fini zfini, uma_import zimport, uma_release zrelease, void *arg, int flags)
{
	struct zone_args args = { .name = name,
		.size = size > 0 ? (size_t)size : 0,
		.align = 1,
		.flags = (uint32_t)flags,
		.ctor = ctor,
		.dtor = dtor,
		.zinit = zinit,
		.zfini = zfini,
		.import = zimport,
		.release = zrelease,
		.arg = arg };

	check_args(&args);
	args.flags |= ZONE_CACHE;
	struct uma_zone *zone = create(NULL, &args, NULL);

	REQUIRE(zone, zimport != NULL && zrelease != NULL, "it needs an import and a release");
	return zone;
}

uma_zone_t
uma_pcpu_zone(size_t size)
{
	static const char *const names[] = { "pcpu-4", "pcpu-8", "pcpu-16", "pcpu-32", "pcpu-64" };
	static struct uma_zone *_Atomic zones[COUNT_OF(names)];
	size_t index = is_power_of_two(size) ? floor_log2(size) - (size_t)2 : SIZE_MAX;

	if (index >= COUNT_OF(names))
		panic("uma_pcpu_zone: there is none for %zu bytes", size);
	struct uma_zone *zone = atomic_load(&zones[index]);
	struct zone_args args = {
		.name = names[index], .size = size, .align = sizeof(void *), .flags = UMA_ZONE_PCPU
	};

	return zone != NULL ? zone : create(&zones[index], &args, NULL);
}

void
uma_zdestroy(uma_zone_t zone)
{
	if (zone == NULL)
		return;
	bool owns_keg = zone_owns_keg(zone);
	size_t bytes = owns_keg ? keg_bytes(zone->keg) : 0;

	REQUIRE(zone, !owns_keg || atomic_load(&zone->keg->secondaries) == 0,
	    "destroy its secondary zones first");
	REQUIRE(zone, atomic_load(&zone->limit.sleepers) == 0, "a thread is sleeping on it");
	recorder_note_call(zone, TRACE_DESTROY, 0);
	debug_report_leaks(zone);
	profile_forget_zone(zone);
	slot_hide(zone->slot, SLOT_WITHDRAWN);
	if (zone->side_slot != SLOT_NONE)
		slot_hide(zone->side_slot, SLOT_WITHDRAWN);
	caches_destroy(zone);
	if (zone->smr != NULL)
		epoch_wait(zone->smr, epoch_advance(zone->smr));
	bucket_drain_surplus(zone, UMA_ANYDOMAIN, SURPLUS_ALL);
	zone_destroy(zone);
	thread_note_freed(thread_vcpu(), bytes);
	upcall_if_due(IN_FREE);
}

void
uma_set_cache_align_mask(unsigned int mask)
{
	if (!is_power_of_two((size_t)mask + 1) || mask >= UMA_MAX_ITEM_SIZE)
		panic("uma_set_cache_align_mask: %#x is not one less than a power of two", mask);
	poke(&cache_align_mask, mask | (unsigned)UMA_ALIGN_PTR);
}

unsigned int
uma_get_cache_align_mask(void)
{
	return peek(&cache_align_mask) != 0 ? peek(&cache_align_mask) : topology_cache_line() - 1;
}
