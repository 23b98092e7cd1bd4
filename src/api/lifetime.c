/*
 * lifetime.c: what the library does as it is loaded, and as the process exits.
 */
#include "api/api.h"
#include "observe/profile/print.h"
#include "observe/report_file.h"
#include "observe/stats/at_exit.h"
#include "observe/stats/file.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

UMA_BEGIN_API
/* Exported, so that with both libraries loaded each constructor starts the copy that is in use. */
void uma_process_start(void);
void uma_process_stop(void);
UMA_END_API

void
uma_process_start(void)
{
	static _Atomic bool started;

	if (atomic_exchange(&started, true))
		return;
	boot_on_load();
	atomic_store(&upcalls.take_orders, api_take_orders);
	report_file_start();
	stats_file_start();
	stats_at_exit_start();
	profile_file_start();
}

void
uma_process_stop(void)
{
	helper_stop();
	profile_file_finish();
	stats_file_finish();
	stats_at_exit_finish();
}

static void __attribute__((constructor(BOOT_OUTER)))
on_load(void)
{
	uma_process_start();
}

static void __attribute__((destructor(BOOT_OUTER)))
on_unload(void)
{
	uma_process_stop();
}
