/*
 * format.h: the trace file, which docs/traces.md describes. Stored traces must open in
 * every later release, so nothing here may change without a new version.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TRACE_VARIABLE "UMA_RECORD"
#define TRACE_MAGIC "UMATRACE"
#define TRACE_VERSION 2u
#define TRACE_BLOCK_BYTES 1024u
#define TRACE_KIND_BITS 4
#define TRACE_V1_KIND_BITS 3
#define TRACE_ADDRESS_SHIFT 4
#define TRACE_EVENT_MAX_BYTES 96u /* With a change of thread before it. */
#define TRACE_V1_EVENT_MAX_BYTES 32u
#define TRACE_NAME_SIZE 64u

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

/* The first block. */
struct trace_header {
	char magic[sizeof(TRACE_MAGIC) - 1];
	uint32_t version;
	uint32_t checksum; /* Of all that follows it. */
	uint64_t start_ns;
	uint32_t pid;
	char program[TRACE_BLOCK_BYTES - 28];
};

/* Every other block. Its seal is the length of its events, and their checksum above that. */
struct trace_block {
	_Atomic uint64_t seal;
	uint8_t events[TRACE_BLOCK_BYTES - sizeof(uint64_t)];
};

static_assert(sizeof(struct trace_header) == TRACE_BLOCK_BYTES, "the header is one block");

enum trace_kind {
	TRACE_MALLOC,
	TRACE_CALLOC,
	TRACE_ALIGNED,
	TRACE_FREE,
	TRACE_RESIZE_FROM,
	TRACE_RESIZE_TO,
	TRACE_THREAD,
	TRACE_END,
	/* Since version 2. */
	TRACE_ZALLOC,
	TRACE_ZFREE,
	TRACE_ZCREATE,
	TRACE_ZCALL,
};

/* What a TRACE_ZCALL does. Each has one argument. */
enum trace_call {
	TRACE_DESTROY,
	TRACE_SET_MAX,
	TRACE_SET_MAXCACHE,
	TRACE_RESERVE,
	TRACE_RESERVE_KVA,
	TRACE_PREALLOC,
	TRACE_RECLAIM, /* Of all zones, if the zone is 0. */
	TRACE_SET_SMR,
	TRACE_SET_INIT,
	TRACE_SET_FINI,
	TRACE_SET_ZINIT,
	TRACE_SET_ZFINI,
};

#define TRACE_LAST_CALL TRACE_SET_ZFINI
#define TRACE_HAS_CTOR 1u
#define TRACE_HAS_DTOR 2u

/* FNV-1a, which can go on from any byte. */
static inline uint32_t
trace_hash(uint32_t hash, const void *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
	return hash;
}

static inline uint32_t
trace_header_checksum(const struct trace_header *header)
{
	const size_t from = offsetof(struct trace_header, start_ns);

	return trace_hash(2166136261u, (const char *)header + from, sizeof(*header) - from);
}
