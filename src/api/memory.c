/*
 * memory.c: the public calls on reclaim, pressure and the soft limit.
 */
#include <errno.h>

#include "api/api.h"
#include "observe/trace/recorder.h"
#include "os/topology.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

static void
reclaim(struct uma_zone *zone, int request, int domain)
{
	const char *who = zone != NULL ? zone->name : "uma_reclaim";

	boot_process();
	if (request < UMA_RECLAIM_DRAIN || request > UMA_RECLAIM_TRIM)
		panic("%s: unknown reclaim request %d", who, request);
	if (domain != UMA_ANYDOMAIN && (unsigned)domain >= topology_domains())
		panic("%s: there is no domain %d to reclaim", who, domain);
	recorder_note_call(zone, TRACE_RECLAIM, (size_t)request);
	reclaim_on_request(zone, request, domain);
}

void
uma_reclaim(int req)
{
	reclaim(NULL, req, UMA_ANYDOMAIN);
}

void
uma_reclaim_domain(int req, int domain)
{
	reclaim(NULL, req, domain);
}

void
uma_zone_reclaim(uma_zone_t zone, int req)
{
	reclaim(zone, req, UMA_ANYDOMAIN);
}

void
uma_zone_reclaim_domain(uma_zone_t zone, int req, int domain)
{
	reclaim(zone, req, domain);
}

void
uma_reclaim_wakeup(void)
{
	boot_process();
	timer_request_reclaim();
	upcall_if_due(IN_ALLOC);
}

unsigned long
uma_size(void)
{
	return pool_totals().used_bytes;
}

unsigned long
uma_limit(void)
{
	return peek(&upcall_marks.soft_limit_bytes);
}

void
uma_set_limit(unsigned long limit)
{
	poke(&upcall_marks.soft_limit_bytes, min_size(limit, NO_SOFT_LIMIT));
}

long
uma_avail(void)
{
	return (long)uma_limit() - (long)uma_size();
}

int
uma_lowmem_register(uma_lowmem_fn callback, void *arg)
{
	if (callback == NULL)
		panic("uma_lowmem_register: the callback is NULL");
	boot_process();
	int error = lowmem_register(callback, arg);

	threads_note_callbacks();
	if (helper_is_running())
		helper_note_activity();
	return error;
}

int
uma_lowmem_unregister(uma_lowmem_fn callback, void *arg)
{
	return lowmem_unregister(callback, arg);
}

enum uma_pressure
uma_pressure_level(void)
{
	return (enum uma_pressure)peek(&reclaim_counts.level);
}

void
uma_pressure_apply(enum uma_pressure level)
{
	if ((unsigned)level > UMA_PRESSURE_CRITICAL)
		panic("uma_pressure_apply: unknown level %u", (unsigned)level);
	boot_process();
	helper_stand_aside();
	pressure_apply(level, REACH_ALL_ZONES);
	helper_carry_on();
}

void
uma_set_bucketdisable(bool disable)
{
	poke(&buckets_disabled, disable);
}
