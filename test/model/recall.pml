/*
 * A recall through a chain of two zones, as cache/shortage.c makes it, while a thread binds to a
 * virtual CPU whose caches have items and frees one more. The holder's items each pin one of the
 * supplier's. Every item whose free has returned before the recall began must reach the source.
 * Steps under a lock are atomic here; steal.pml has the store buffers.
 *
 * Each of these must fail:
 *   NO_CLOSE_UNBOUND the first pass leaves the cache of an unbound virtual CPU open
 *   NO_HOLDERS       the recall leaves out the zone that holds the supplier's items
 *   NO_CLAIM         caches may reopen during the recall
 *   NO_TRANSIT_WAIT  the recall does not wait for a bucket that is between caches
 */
#define SUPPLIER 0
#define HOLDER 1
#define ZONES 2

byte cached[ZONES] = 1, bucket_cache[ZONES], transits[ZONES];
bool open[ZONES] = true, bound, claimed;
byte at_source, freed = ZONES;

#ifdef NO_CLAIM
#define TIGHT false
#else
#define TIGHT claimed
#endif

/* A holder's zfini frees to the supplier, through the cache if there is an open one to use. */
inline release(zone, count, has_cache)
{
	d_step {
		if
		:: zone == HOLDER && has_cache && open[SUPPLIER] ->
			cached[SUPPLIER] = cached[SUPPLIER] + count
		:: else -> at_source = at_source + count
		fi;
		count = 0
	}
}

/* A slow path: it moves the cache's items to the bucket cache, and reopens if it may. */
inline trade()
{
	transits[zone]++;
	d_step { count = cached[zone]; cached[zone] = 0; open[zone] = !TIGHT }
	d_step {
		if
		:: !TIGHT -> bucket_cache[zone] = bucket_cache[zone] + count; count = 0
		:: else
		fi
	}
	release(zone, count, true);
	transits[zone]--
}

active proctype binder()
{
	byte call, zone, count;

	bound = true;
	for (call : 1 .. 2) {
		select (zone : SUPPLIER .. HOLDER);
		if
		:: trade()
		:: d_step { open[zone]; cached[zone]++; freed++ }
		:: skip
		fi
	}
	bound = false
}

active proctype needy()
{
	byte zone, count, owed;
	bool again;

	d_step { owed = freed; claimed = true }
	/* Another round follows one in which a callback ran. */
	do
	:: again = false;
#ifdef NO_HOLDERS
		for (zone : SUPPLIER .. SUPPLIER) {
#else
		for (zone : SUPPLIER .. HOLDER) {
#endif
#ifdef NO_CLOSE_UNBOUND
			open[zone] = open[zone] && !bound;
#else
			open[zone] = false;
#endif
			d_step {
				if
				:: !bound || !open[zone] -> count = cached[zone]; cached[zone] = 0
				:: else
				fi
			}
			d_step { count = count + bucket_cache[zone]; bucket_cache[zone] = 0 }
			again = again || (zone == HOLDER && count > 0);
			release(zone, count, false);
#ifndef NO_TRANSIT_WAIT
			transits[zone] == 0
#endif
		}
		if
		:: !again -> break
		:: else
		fi
	od;
	assert(at_source >= owed)
}
