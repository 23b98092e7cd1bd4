/*
 * known.h: a heap whose statistics are known.
 */
#ifndef STAT_KNOWN_H
#define STAT_KNOWN_H

#include <uma/kmalloc.h>

#define KNOWN_ROW "demo:                    64,      0,     700,"
#define AWKWARD_NAME "a\"\033[2J\n\xc2\x9b\xff\xc3\xa9"

static UMA_MALLOC_DEFINE(M_KNOWN, "known", "Blocks of two sizes");

/* 1000 requests, of which 700 are live. */
static inline uma_zone_t
known_heap(void)
{
	static void *items[1000];
	uma_zone_t zone = uma_zcreate("demo", 64, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);

	uma_zalloc(
	    uma_zcreate(AWKWARD_NAME, 8, NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0), M_WAITOK);
	uma_zalloc(uma_zsecond_create("second", NULL, NULL, NULL, NULL, zone), M_WAITOK);
	for (size_t i = 0; i < 1000; i++)
		items[i] = uma_zalloc(zone, M_WAITOK);
	for (size_t i = 0; i < 300; i++)
		uma_zfree(zone, items[i]);
	for (size_t i = 0; i < 1500; i++)
		uma_kmalloc(16, M_KNOWN, M_WAITOK);
	uma_kfree(uma_kmalloc(128, M_KNOWN, M_WAITOK), M_KNOWN);
	return zone;
}

#endif
