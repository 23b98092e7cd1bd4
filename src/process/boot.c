/*
 * boot.c: start-up. The heap is never torn down, since threads and destructors outlive any moment
 * at which it could be.
 */
#include "process/boot.h"

#include <unistd.h>

#include "conf/conf.h"
#include "os/topology.h"
#include "reclaim/reclaim.h"

_Atomic unsigned boot_stage;
static bool settings_loaded; /* Guarded by setup_lock. */

/* The loader may allocate before libc has set `environ`. */
static void
load_settings_locked(void)
{
	if (!settings_loaded && environ != NULL) {
		conf_load();
		settings_loaded = true;
	}
}

/* Where huge pages are the system's default, a byte of one of these tables would cost 2 MiB. */
static void
keep_tables_sparse(void)
{
	const uintptr_t starts[] = { (uintptr_t)pagemap_root, (uintptr_t)&pool, (uintptr_t)&slots,
		(uintptr_t)closed_table };
	const size_t sizes[] = { sizeof(pagemap_root), sizeof(pool), sizeof(slots),
		sizeof(closed_table) };
	uintptr_t start = UINTPTR_MAX, end = 0;

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		start = min_size(start, round_up(starts[i], os_page_size()));
		end = max_size(end, round_down(starts[i] + sizes[i], os_page_size()));
	}
	os_advise((void *)start, end - start, OS_NO_HUGE);
}

void
boot_process(void)
{
	if (atomic_load(&boot_stage) != BOOT_COLD)
		return;
	lock_acquire(&setup_lock, LOCK_SETUP);
	bool first = atomic_load(&boot_stage) == BOOT_COLD;

	if (first) {
		load_settings_locked();
		os_init();
		thread_init();
		reclaim_init();
		atomic_store(&boot_stage, BOOT_PROCESS);
	}
	lock_release(&setup_lock);
	/* This may allocate. */
	if (first)
		fork_register_handlers();
}

bool
boot_heap_slow(void)
{
	boot_process();
	keep_tables_sparse();
	timer_restart();
	LOCK_SCOPE(&setup_lock, LOCK_SETUP);
	bool ready = bucket_zones_create();

	if (ready)
		atomic_store(&boot_stage, BOOT_HEAP);
	return ready;
}

/* Zones made before now gain their domains first. */
static void
adopt_topology(const struct topology *found)
{
	bool ready = true;

	LOCK_SCOPE(&setup_lock, LOCK_SETUP);
	ZONE_FOREACH (zone) {
		ready = ready && zone_add_domains(zone, found->domains);
	}
	if (ready)
		topology_publish(found);
}

void
boot_on_load(void)
{
	struct topology found;

	boot_process();
	lock_acquire(&setup_lock, LOCK_SETUP);
	load_settings_locked();
	lock_release(&setup_lock);
	os_read_switches();
	threads_count_caller();
	if (topology_discover(&found))
		adopt_topology(&found);
}
