/*
 * fork.c: the child must find every lock free and every structure whole.
 */
#include "process/fork.h"

#include <pthread.h>

#include "os/topology.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

/*
 * glibc's fork takes the lock on the list of streams after the handlers, while a thread that holds
 * it may be waiting for one that is in malloc. Taking it first puts the two in order.
 */
void _IO_list_lock(void) __attribute__((weak));
void _IO_list_unlock(void) __attribute__((weak));
void _IO_list_resetlock(void) __attribute__((weak));

/* Ranks before every other lock, and is held across whole allocations. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

void
uma_process_hold_forks(void)
{
	boot_process();
	if (this_thread.fork_holds++ == 0)
		pthread_mutex_lock(&gate);
}

void
uma_process_allow_forks(void)
{
	if (--this_thread.fork_holds == 0)
		pthread_mutex_unlock(&gate);
}

/* With the slots' lock held, no owner comes or goes, so the walks need no holds. */
static void *
owner_at(unsigned slot, enum slot_kind kind)
{
	return peek(&slots.table[slot].kind) == kind ? slots.table[slot].owner : NULL;
}

static void
visit_zone_locks(struct uma_zone *zone, enum lock_rank rank, lock_visitor *visit)
{
	struct keg *keg = zone_owns_keg(zone) ? zone->keg : NULL;

	SHARD_FOREACH (shard, shard, zone->domains, rank == LOCK_ZONE ? zone_domains(zone) : 0)
		visit(&shard->lock, rank);
	if (rank == LOCK_KEG && keg != NULL)
		KEG_SHARD_FOREACH (home, keg)
			visit(&home->shard.lock, rank);
	if (rank == LOCK_KEG_HASH && keg != NULL)
		visit(&keg->hash.lock, rank);
}

/* All that rank after the slots' lock. */
static void
visit_inner_locks(lock_visitor *visit)
{
	visit(&vcpus.lock, LOCK_VCPU_LIST);
	VCPU_FOREACH (vcpu)
		visit(&vcpu->lock, LOCK_VCPU);
	for (enum lock_rank rank = LOCK_ZONE; rank <= LOCK_KEG_HASH; rank++) {
		for (unsigned slot = 0; slot < peek(&slots.end); slot++) {
			struct uma_zone *zone = owner_at(slot, SLOT_ZONE);

			if (zone == NULL)
				zone = owner_at(slot, SLOT_ZONE_HIDDEN);
			if (zone != NULL)
				visit_zone_locks(zone, rank, visit);
		}
	}
	pool_visit_locks(visit);
}

/* A lone thread holds no lock, and not taking them spares both processes many page copies. */
static void
before_fork(void)
{
	if (os_never_threaded())
		return;
	uma_process_hold_forks();
	if (_IO_list_lock != NULL)
		_IO_list_lock();
	lock_hold_for_fork(&setup_lock, LOCK_SETUP);
	lock_hold_for_fork(&pressure_lock, LOCK_PRESSURE);
	lock_hold_for_fork(&slots.lock, LOCK_SLOTS);
	visit_inner_locks(lock_hold_for_fork);
	this_thread.is_forking = true;
}

static void
release_locks(void)
{
	this_thread.is_forking = false;
	visit_inner_locks(lock_release_after_fork);
	lock_release_after_fork(&slots.lock, LOCK_SLOTS);
	lock_release_after_fork(&pressure_lock, LOCK_PRESSURE);
	lock_release_after_fork(&setup_lock, LOCK_SETUP);
	uma_process_allow_forks();
}

static void
in_parent(void)
{
	if (!this_thread.is_forking)
		return;
	release_locks();
	if (_IO_list_unlock != NULL)
		_IO_list_unlock();
}

static void
in_child(void)
{
	if (!this_thread.is_forking)
		return;
	thread_after_fork();
	slots_after_fork();
	for (unsigned slot = 0; slot < peek(&slots.end); slot++) {
		struct uma_zone *zone = owner_at(slot, SLOT_ZONE);
		struct smr *smr = owner_at(slot, SLOT_SMR);

		if (zone != NULL)
			limit_after_fork(zone);
		if (smr != NULL)
			epoch_after_fork(smr);
	}
	pressure_after_fork();
	threads_after_fork();
	release_locks();
	if (_IO_list_resetlock != NULL)
		_IO_list_resetlock();
}

void
fork_register_handlers(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
