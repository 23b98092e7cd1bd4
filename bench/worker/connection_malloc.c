/*
 * connection_malloc.c: connections from malloc, set up at each allocation.
 */
#include "connection.h"

ALWAYS_INLINE struct connection *
get(void)
{
	struct connection *connection = written(malloc(sizeof(*connection)), 1);

	connection_set_up(connection);
	return connection;
}

ALWAYS_INLINE void
put(void *connection)
{
	connection_tear_down(connection);
	free(connection);
}

static size_t
connections_round(struct member *member)
{
	return connection_bursts(member, get, put);
}

WORKLOAD(connections)
{
	team_repeat(load, NULL, connections_round);
}
