/*
 * closed.c: the table of threads that have none.
 *
 * The first malloc writes to it before start-up can refuse huge pages. Linked last, it begins right
 * behind the small variables, where no aligned 2 MiB is likely to lie wholly in zeroes.
 */
#include "os/closed.h"

alignas(CACHE_LINE) char closed_table[TABLE_BYTES];
THREAD_LOCAL char *UMA_CACHES = closed_table;
THREAD_LOCAL char *FIXED_CACHES = closed_table;
