/*
 * profile.c: switches the profiler on and off. Its tables are made once, and stay.
 */
#include "observe/profile/profile.h"

#include "observe/profile/live.h"
#include "observe/stats/file.h"

static bool
start(void)
{
	if (peek(&profile.sites) != NULL)
		return true;
	poke(&profile.started_unix_ms, stats_unix_time_ms());
	if (live_start() && sites_start())
		return true;
	report("uma: no address space for a profile, so profile stays off");
	return conf.profile = false;
}

bool
profile_follow_settings(void)
{
	const bool on = conf.profile && start();

	if (atomic_exchange(&profile.on, on) != on) {
		ZONE_FOREACH (zone) {
			if (zone->slot >= SLOT_FIRST_FREE)
				profile_watch_zone(zone);
		}
	}
	return peek(&profile.sites) != NULL;
}

bool
profile_add(const void *address, unsigned owner, const struct sample *sample)
{
	if (!live_add(address, owner, sample)) {
		tally(&profile.dropped, 1);
		return false;
	}
	profile_count_allocated(sample);
	return true;
}
