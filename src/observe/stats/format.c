/*
 * format.c: the table of fields, and a snapshot laid out as a file. It allocates nothing.
 */
#include "observe/stats/format.h"

#include <string.h>

#include "malloc/class.h"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static_assert(CLASS_COUNT <= FORMAT_MOST_CLASSES, "a type has a bit for each class");

/* clang-format off */
#define RECORD(record) { #record, 0, sizeof(struct uma_##record##_stats) }
#define FIELD(record, field) { #record "." #field, offsetof(struct uma_##record##_stats, field), \
	sizeof(((struct uma_##record##_stats *)NULL)->field) }
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name. */
#define LOCK(record, lock) FIELD(record, lock.acquisitions), FIELD(record, lock.contentions)

const struct format_field format_fields[] = {
	RECORD(heap), FIELD(heap, in_use_bytes), FIELD(heap, cpu_cache_bytes),
	FIELD(heap, bucket_cache_bytes), FIELD(heap, slab_free_bytes), FIELD(heap, pool_free_bytes),
	FIELD(heap, metadata_bytes), FIELD(heap, resident_bytes), FIELD(heap, large_bytes),
	FIELD(heap, peak_resident_bytes), FIELD(heap, mapped_bytes), FIELD(heap, released_bytes),
	FIELD(heap, memory_limit), FIELD(heap, page_size), FIELD(heap, vcpus), FIELD(heap, threads),
	FIELD(heap, domains), FIELD(heap, pressure), FIELD(heap, lowmem_events),
	FIELD(heap, cpu_purges), FIELD(heap, worker_runs), FIELD(heap, ticks), FIELD(heap, mmaps),
	FIELD(heap, munmaps), FIELD(heap, madvises), FIELD(heap, membarriers),
	LOCK(heap, pool_lock), LOCK(heap, meta_lock), LOCK(heap, busiest_shard_lock),
	LOCK(heap, ledger_lock), FIELD(heap, large), FIELD(heap, kernel_anon_bytes),
	FIELD(heap, kernel_file_bytes), FIELD(heap, kernel_shared_bytes),
	FIELD(heap, kernel_swap_bytes),

	RECORD(large), FIELD(large, up_to), FIELD(large, used), FIELD(large, bytes),
	FIELD(large, requests),

	RECORD(zone), FIELD(zone, name), FIELD(zone, id), FIELD(zone, keg_id), FIELD(zone, flags),
	FIELD(zone, size), FIELD(zone, limit), FIELD(zone, used), FIELD(zone, free),
	FIELD(zone, requests), FIELD(zone, fails), FIELD(zone, sleeps), FIELD(zone, xdomain),
	FIELD(zone, frees), FIELD(zone, cpu_items), FIELD(zone, bucket_items),
	FIELD(zone, keg_items), FIELD(zone, bucket_size), FIELD(zone, bucket_size_min),
	FIELD(zone, bucket_size_max), FIELD(zone, bucket_max), FIELD(zone, limit_items),
	FIELD(zone, sleepers), LOCK(zone, zone_lock), LOCK(zone, keg_lock), FIELD(zone, keg_name),
	FIELD(zone, rsize), FIELD(zone, ppera), FIELD(zone, ipers), FIELD(zone, align),
	FIELD(zone, reserve), FIELD(zone, pages), FIELD(zone, domain_count), FIELD(zone, domains),
	FIELD(zone, first_cache), FIELD(zone, cache_count),

	RECORD(domain), FIELD(domain, nitems), FIELD(domain, buckets), FIELD(domain, imax),
	FIELD(domain, imin), FIELD(domain, bimin), FIELD(domain, wss), FIELD(domain, limin),
	FIELD(domain, timin), FIELD(domain, pages), FIELD(domain, free_items),
	FIELD(domain, free_slabs),

	RECORD(cache), FIELD(cache, cpu), FIELD(cache, alloc_items), FIELD(cache, alloc_capacity),
	FIELD(cache, free_items), FIELD(cache, free_capacity), FIELD(cache, cross_items),
	FIELD(cache, allocs), FIELD(cache, frees),

	RECORD(type), FIELD(type, name), FIELD(type, in_use), FIELD(type, bytes),
	FIELD(type, requests), FIELD(type, classes),
};
/* clang-format on */
const size_t format_field_count = COUNT_OF(format_fields);

uint64_t
format_checksum(const struct iovec *parts, size_t count)
{
	uint64_t sum = FNV_BASIS, word;

	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; at + sizeof(word) <= parts[i].iov_len; at += sizeof(word)) {
			memcpy(&word, (const char *)parts[i].iov_base + at, sizeof(word));
			sum = (sum ^ word) * FNV_PRIME;
			sum ^= sum >> 32;
		}
	}
	return sum;
}

void
format_encode(struct format_image *image, const struct uma_snapshot *snapshot)
{
	struct format_header *header = &image->header;
	const struct iovec parts[FORMAT_PARTS] = { { header, sizeof(*header) },
		{ (void *)format_fields, sizeof(format_fields) },
		{ image->class_sizes, CLASS_COUNT * sizeof(*image->class_sizes) },
		{ (void *)&snapshot->heap, sizeof(snapshot->heap) },
		{ snapshot->zones, snapshot->zone_count * sizeof(*snapshot->zones) },
		{ snapshot->caches, snapshot->cache_count * sizeof(*snapshot->caches) },
		{ snapshot->types, snapshot->type_count * sizeof(*snapshot->types) },
		{ &image->checksum, sizeof(image->checksum) } };

	header->stamp = own_root.stamp;
	header->stamp.layout = FORMAT_NUMBER;
	header->zone_count = snapshot->zone_count;
	header->cache_count = snapshot->cache_count;
	header->type_count = snapshot->type_count;
	header->field_count = format_field_count;
	header->class_count = CLASS_COUNT;
	for (unsigned i = 0; i < CLASS_COUNT; i++)
		image->class_sizes[i] = class_size(i);
	image->checksum = format_checksum(parts, FORMAT_PARTS - 1);
	image->bytes = 0;
	for (size_t i = 0; i < FORMAT_PARTS; i++) {
		image->parts[i] = parts[i];
		image->bytes += parts[i].iov_len;
	}
}
