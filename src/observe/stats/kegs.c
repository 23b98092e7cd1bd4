/*
 * kegs.c: umastat's view, with its field names: each keg, its zones, and their buckets.
 */
#include <inttypes.h>

#include "observe/stats/print.h"
#include "observe/stats/text.h"

enum indent {
	IN_KEG = 2,
	IN_ZONE = 4,
	IN_CACHE = 6
};

static void
print_field(FILE *stream, enum indent indent, const char *name, uint64_t value)
{
	(void)fprintf(stream, "%*s%s = %" PRIu64 ";\n", (int)indent, "", name, value);
}

static void
print_flags(FILE *stream, uint32_t flags)
{
	static const char *const names[32] = { "unmanaged", "zinit", "contig", "notouch", "malloc",
		"nofree", "mtxclass", "vm", "notpage", "secondary", "nobucket", "maxbucket",
		"notrim", "cachespread", "nodump", "pcpu", "firsttouch", "roundrobin", "smr",
		"nokasan", [24] = "ctordtor", "limit", "cache", [28] = "bucket" };
	const char *separator = "";

	(void)fputs("  uk_flags = ", stream);
	for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
		if (flags >> bit & 1 && names[bit] != NULL) {
			(void)fprintf(stream, "%s%s", separator, names[bit]);
			separator = " | ";
		}
	}
	(void)fputs(*separator == '\0' ? "0;\n" : ";\n", stream);
}

static void
print_bucket(FILE *stream, const char *name, uint32_t items, uint32_t capacity)
{
	if (capacity == 0)
		(void)fprintf(stream, "      %s = NULL;\n", name);
	else
		(void)fprintf(stream,
		    "      %s { ub_cnt = %" PRIu32 ", ub_entries = %" PRIu32 " };\n", name, items,
		    capacity);
}

static void
print_caches(FILE *stream, const struct uma_snapshot *snapshot, const struct uma_zone_stats *zone)
{
	uint64_t entries = 0;

	for (size_t i = 0; i < zone->cache_count; i++) {
		const struct uma_cache_stats *cache = &snapshot->caches[zone->first_cache + i];

		(void)fprintf(stream, "    uc_cache[%" PRIu32 "] = {\n", cache->cpu);
		print_field(stream, IN_CACHE, "uc_frees", cache->frees);
		print_field(stream, IN_CACHE, "uc_allocs", cache->allocs);
		print_bucket(stream, "uc_freebucket", cache->free_items, cache->free_capacity);
		print_bucket(stream, "uc_allocbucket", cache->alloc_items, cache->alloc_capacity);
		if (cache->cross_items != 0)
			(void)fprintf(stream, "      uc_crossbucket { ub_cnt = %" PRIu32 " };\n",
			    cache->cross_items);
		(void)fputs("    };\n", stream);
		entries += (uint64_t)cache->alloc_capacity + cache->free_capacity;
	}
	(void)fprintf(stream, "    // %" PRIu64 " cache total cnt, %" PRIu64 " total entries\n",
	    zone->cpu_items, entries);
}

static void
print_zone(FILE *stream, const struct uma_snapshot *snapshot, const struct uma_zone_stats *zone)
{
	(void)fprintf(
	    stream, "  Zone {\n    uz_name = \"%s\";\n", text_for_terminal(zone->name).chars);
	print_field(stream, IN_ZONE, "uz_allocs", zone->requests);
	print_field(stream, IN_ZONE, "uz_frees", zone->frees);
	print_field(stream, IN_ZONE, "uz_fails", zone->fails);
	print_field(stream, IN_ZONE, "uz_sleeps", zone->sleeps);
	print_field(stream, IN_ZONE, "uz_max_items", zone->limit);
	print_field(stream, IN_ZONE, "uz_count", zone->bucket_size);
	print_field(stream, IN_ZONE, "uz_count_min", zone->bucket_size_min);
	print_field(stream, IN_ZONE, "uz_count_max", zone->bucket_size_max);
	for (uint32_t i = 0; i < zone->domain_count; i++) {
		const struct uma_domain_stats *domain = &zone->domains[i];

		(void)fprintf(stream,
		    "    uz_domain[%" PRIu32 "] { buckets = %" PRIu64 ", nitems = %" PRIu64
		    ", wss = %" PRIu64 ", imax = %" PRIu64 ", imin = %" PRIu64 " };\n",
		    i, domain->buckets, domain->nitems, domain->wss, domain->imax, domain->imin);
	}
	print_caches(stream, snapshot, zone);
	(void)fputs("  };\n", stream);
}

static void
print_keg(FILE *stream, const struct uma_zone_stats *primary)
{
	(void)fputs("Keg {\n", stream);
	print_field(stream, IN_KEG, "uk_align", primary->align);
	print_field(stream, IN_KEG, "uk_pages", primary->pages);
	print_field(stream, IN_KEG, "uk_free", primary->keg_items);
	print_field(stream, IN_KEG, "uk_reserve", primary->reserve);
	print_field(stream, IN_KEG, "uk_size", primary->size);
	print_field(stream, IN_KEG, "uk_rsize", primary->rsize);
	print_field(stream, IN_KEG, "uk_ppera", primary->ppera);
	print_field(stream, IN_KEG, "uk_ipers", primary->ipers);
	print_flags(stream, primary->flags);
}

void
print_kegs(
    const struct uma_snapshot *snapshot, const struct uma_zone_stats *const *zones, FILE *stream)
{
	(void)fprintf(stream, "vcpus = %" PRIu32 "\ndomains = %" PRIu32 "\n", snapshot->heap.vcpus,
	    snapshot->heap.domains);
	while (*zones != NULL) {
		size_t count = 1;

		while (zones[count] != NULL && zones[count]->keg_id == zones[0]->keg_id)
			count++;
		if (zones[0]->keg_id == 0)
			(void)fputs("Cache zones {\n", stream);
		else
			print_keg(stream, zones[count - 1]);
		while (count-- > 0)
			print_zone(stream, snapshot, *zones++);
		(void)fputs("};\n", stream);
	}
}
