/*
 * saved.c: checks every count and index in a stats_file, and ends every name.
 */
#include "saved.h"

enum verdict
saved_judge_header(const struct stats_file_header *header, uint64_t bytes)
{
	if (bytes < sizeof(header->stamp))
		return VERDICT_NOT_OURS;
	if (remote_judge_stamp(&header->stamp) != VERDICT_GOOD)
		return remote_judge_stamp(&header->stamp);
	if (bytes < sizeof(*header) || bytes > SAVED_MOST_BYTES || header->zone_count > bytes ||
	    header->cache_count > bytes || header->type_count > bytes)
		return VERDICT_DAMAGED;
	return bytes ==
		sizeof(*header) + header->zone_count * sizeof(struct uma_zone_stats) +
		    header->cache_count * sizeof(struct uma_cache_stats) +
		    header->type_count * sizeof(struct uma_type_stats)
	    ? VERDICT_GOOD
	    : VERDICT_DAMAGED;
}

enum verdict
saved_decode(struct stats_file_header *header, size_t bytes, struct uma_snapshot *snapshot)
{
	size_t caches = 0;

	if (saved_judge_header(header, bytes) != VERDICT_GOOD)
		return saved_judge_header(header, bytes);
	*snapshot = (struct uma_snapshot){ .heap = header->heap,
		.zone_count = header->zone_count,
		.cache_count = header->cache_count,
		.type_count = header->type_count,
		.zones = (void *)(header + 1) };
	snapshot->caches = (void *)(snapshot->zones + snapshot->zone_count);
	snapshot->types = (void *)(snapshot->caches + snapshot->cache_count);
	for (size_t i = 0; i < snapshot->zone_count; i++) {
		struct uma_zone_stats *zone = &snapshot->zones[i];

		/* No two zones share a cache, so the output is no longer than the input allows. */
		if (zone->domain_count > UMA_MAX_DOMAINS || zone->first_cache != caches ||
		    zone->cache_count > snapshot->cache_count - caches)
			return VERDICT_DAMAGED;
		caches += zone->cache_count;
		zone->name[UMA_NAME_SIZE - 1] = zone->keg_name[UMA_NAME_SIZE - 1] = '\0';
	}
	for (size_t i = 0; i < snapshot->type_count; i++)
		snapshot->types[i].name[UMA_NAME_SIZE - 1] = '\0';
	return VERDICT_GOOD;
}
