/*
 * format_0_1_1.h: the description that libuma 0.1.1 left out of its stats_file. It never changes.
 */
#pragma once

#include "observe/stats/format.h"

/* clang-format off */
static const struct format_field fields_0_1_1[] = {
	{ "heap", 0, 248 }, { "heap.in_use_bytes", 0, 8 }, { "heap.cpu_cache_bytes", 8, 8 },
	{ "heap.bucket_cache_bytes", 16, 8 }, { "heap.slab_free_bytes", 24, 8 },
	{ "heap.pool_free_bytes", 32, 8 }, { "heap.metadata_bytes", 40, 8 },
	{ "heap.resident_bytes", 48, 8 }, { "heap.large_bytes", 56, 8 },
	{ "heap.peak_resident_bytes", 64, 8 }, { "heap.mapped_bytes", 72, 8 },
	{ "heap.released_bytes", 80, 8 }, { "heap.memory_limit", 88, 8 },
	{ "heap.page_size", 96, 8 }, { "heap.vcpus", 104, 4 }, { "heap.threads", 108, 4 },
	{ "heap.domains", 112, 4 }, { "heap.pressure", 116, 4 }, { "heap.lowmem_events", 120, 8 },
	{ "heap.cpu_purges", 128, 8 }, { "heap.worker_runs", 136, 8 }, { "heap.ticks", 144, 8 },
	{ "heap.mmaps", 152, 8 }, { "heap.munmaps", 160, 8 }, { "heap.madvises", 168, 8 },
	{ "heap.membarriers", 176, 8 }, { "heap.pool_lock.acquisitions", 184, 8 },
	{ "heap.pool_lock.contentions", 192, 8 }, { "heap.meta_lock.acquisitions", 200, 8 },
	{ "heap.meta_lock.contentions", 208, 8 },
	{ "heap.busiest_shard_lock.acquisitions", 216, 8 },
	{ "heap.busiest_shard_lock.contentions", 224, 8 },
	{ "heap.ledger_lock.acquisitions", 232, 8 }, { "heap.ledger_lock.contentions", 240, 8 },

	{ "zone", 0, 1792 }, { "zone.name", 0, 64 }, { "zone.id", 64, 4 }, { "zone.keg_id", 68, 4 },
	{ "zone.flags", 72, 4 }, { "zone.size", 80, 8 }, { "zone.limit", 88, 8 },
	{ "zone.used", 96, 8 }, { "zone.free", 104, 8 }, { "zone.requests", 112, 8 },
	{ "zone.fails", 120, 8 }, { "zone.sleeps", 128, 8 }, { "zone.xdomain", 136, 8 },
	{ "zone.frees", 144, 8 }, { "zone.cpu_items", 152, 8 }, { "zone.bucket_items", 160, 8 },
	{ "zone.keg_items", 168, 8 }, { "zone.bucket_size", 176, 4 },
	{ "zone.bucket_size_min", 180, 4 }, { "zone.bucket_size_max", 184, 4 },
	{ "zone.bucket_max", 192, 8 }, { "zone.limit_items", 200, 8 }, { "zone.sleepers", 208, 8 },
	{ "zone.zone_lock.acquisitions", 216, 8 }, { "zone.zone_lock.contentions", 224, 8 },
	{ "zone.keg_lock.acquisitions", 232, 8 }, { "zone.keg_lock.contentions", 240, 8 },
	{ "zone.keg_name", 248, 64 }, { "zone.rsize", 312, 8 }, { "zone.ppera", 320, 8 },
	{ "zone.ipers", 328, 8 }, { "zone.align", 336, 8 }, { "zone.reserve", 344, 8 },
	{ "zone.pages", 352, 8 }, { "zone.domain_count", 360, 4 }, { "zone.domains", 368, 1408 },
	{ "zone.first_cache", 1776, 8 }, { "zone.cache_count", 1784, 8 },

	{ "domain", 0, 88 }, { "domain.nitems", 0, 8 }, { "domain.buckets", 8, 8 },
	{ "domain.imax", 16, 8 }, { "domain.imin", 24, 8 }, { "domain.bimin", 32, 8 },
	{ "domain.wss", 40, 8 }, { "domain.limin", 48, 8 }, { "domain.timin", 56, 8 },
	{ "domain.pages", 64, 8 }, { "domain.free_items", 72, 8 }, { "domain.free_slabs", 80, 8 },

	{ "cache", 0, 40 }, { "cache.cpu", 0, 4 }, { "cache.alloc_items", 4, 4 },
	{ "cache.alloc_capacity", 8, 4 }, { "cache.free_items", 12, 4 },
	{ "cache.free_capacity", 16, 4 }, { "cache.cross_items", 20, 4 }, { "cache.allocs", 24, 8 },
	{ "cache.frees", 32, 8 },

	{ "type", 0, 104 }, { "type.name", 0, 64 }, { "type.in_use", 64, 8 },
	{ "type.bytes", 72, 8 }, { "type.requests", 80, 8 }, { "type.classes", 88, 16 },
};

static const uint64_t class_sizes_0_1_1[] = {
	16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352,
	384, 416, 448, 480, 512, 576, 640, 704, 768, 832, 896, 960, 1024, 1152, 1280, 1408, 1536,
	1664, 1792, 1920, 2048, 2304, 2560, 2816, 3072, 3328, 3584, 3840, 4096, 4608, 5120, 5632,
	6144, 6656, 7168, 7680, 8192, 9216, 10240, 11264, 12288, 13312, 14336, 15360, 16384, 20480,
	24576, 28672, 32768, 40960, 49152, 57344, 65536, 81920, 98304, 114688, 131072, 163840,
	196608, 229376, 262144,
};
/* clang-format on */
