/*
 * sites.h: the profile itself: each stack that has been sampled, with its estimates.
 *
 * Sites are only ever added, and no lock guards them, so that they can be read from outside a
 * process that is stopped anywhere.
 */
#pragma once

#include "base/report.h"

#define SITES_BYTES (16 * MIB)
#define SITES_CHAINS 4096u
#define SITE_MAX_FRAMES 63u
#define SITE_OWNER_SIZE (NAME_SIZE + 16)
/* A variance counts squares of so many bytes, and so holds an error of up to 256 GiB. */
#define VARIANCE_UNIT_BYTES 64u

enum figure {
	LIVE_COUNT,
	LIVE_BYTES,
	TOTAL_COUNT,
	TOTAL_BYTES,
	LIVE_VARIANCE,
	FIGURES
};

/* Its number is its offset in words from the start of the store. */
struct site {
	_Atomic uint64_t figures[FIGURES];
	uint32_t next;
	uint16_t frames;      /* Return addresses, innermost first. */
	uint16_t owner_words; /* After them: "zone NAME" or "malloc type NAME", padded with NULs. */
	uint64_t words[];
};

struct sites {
	_Atomic uint32_t chains[SITES_CHAINS];
	_Atomic size_t used_bytes; /* May pass SITES_BYTES. */
};

/* The first three are written under setup_lock. */
struct profile {
	struct sites *_Atomic sites;
	_Atomic bool on;
	_Atomic uint64_t started_unix_ms; /* When it was first on. */
	_Atomic uint64_t dropped;         /* Samples that there was no memory for. */
	_Atomic size_t live;              /* Samples not yet freed. */
};

#define SITES_LAYOUT \
	(sizeof(struct profile) << 48 | sizeof(struct site) << 32 | sizeof(struct sites))

extern HIDDEN struct profile profile;

/* One allocation, which stands for `odds` like it. */
struct sample {
	uint32_t site, odds;
	uint64_t bytes;
};

/* False if there is no address space. */
bool sites_start(void);
/*
 * The site of the stack that `origin`, a __builtin_frame_address(0), was called from.
 * `kind` and `name` are its owner's, or NULL. Never fails.
 */
uint32_t sites_find(const void *origin, const char *kind, const char *name);
void profile_count_allocated(const struct sample *sample);
void profile_count_freed(const struct sample *sample);

typedef void site_visitor(const struct site *site, void *arg);

/* `sites` may be a copy of `bytes` that hold anything. False if they are not a store. */
bool sites_visit(const struct sites *sites, size_t bytes, site_visitor *visit, void *arg);
