/*
 * connection_zone.c: connections from a zone, set up once by its init.
 */
#include <uma/uma.h>

#include "connection.h"

static uma_zone_t zone;

static int
init(void *connection, int size, int flags)
{
	(void)size, (void)flags;
	connection_set_up(connection);
	return 0;
}

static void
fini(void *connection, int size)
{
	(void)size;
	connection_tear_down(connection);
}

ALWAYS_INLINE struct connection *
get(void)
{
	return written(uma_zalloc(zone, M_NOWAIT), 1);
}

ALWAYS_INLINE void
put(void *connection)
{
	uma_zfree(zone, connection);
}

static size_t
connections_round(struct member *member)
{
	return connection_bursts(member, get, put);
}

WORKLOAD(connections)
{
	zone = uma_zcreate(
	    "connection", sizeof(struct connection), NULL, NULL, init, fini, UMA_ALIGN_PTR, 0);
	team_repeat(load, NULL, connections_round);
}
