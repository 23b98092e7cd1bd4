/*
 * piece.h: a checked piece of memory, be it a zone's item or a block of malloc's, through its life:
 * live, dying while its dtor runs or readers may see it, and free.
 *
 * Its history lies outside it, where the bug being sought cannot overwrite it. Every fault is
 * reported, and aborts.
 */
#pragma once

#include "base/base.h"

/* At least this much follows a piece. The end of it is the front guard of the next. */
#define REDZONE_BYTES 32u
#define FRONT_BYTES 16u
/* The owner of a piece that has leaked, since its slot may go to another. */
#define OWNER_DESTROYED UINT16_MAX

enum piece_state {
	PIECE_UNUSED,
	PIECE_LIVE,
	PIECE_DYING,
	PIECE_FREE,
	PIECE_TRASHED, /* Free, and filled with the pattern. */
	PIECE_PURGED,  /* Free, and its pages given back, so that it reads as zero. */
};

/* Written by the thread that holds the piece; `state` last. */
struct history {
	uint32_t allocated_at, freed_at; /* Backtraces. */
	uint32_t slack;                  /* Capacity less size. */
	uint16_t owner;                  /* The slot of its zone or malloc type, or SLOT_NONE. */
	_Atomic uint8_t state;           /* enum piece_state */
};

/* What a free piece holds. */
enum contents {
	CONTENTS_JUNK,
	CONTENTS_PAGES,   /* Junk, in too many whole pages to fill. */
	CONTENTS_ZEROES,  /* Or whatever its last user left; only that user may touch it. */
	CONTENTS_OBJECT,  /* It lives on, and others may point to it. */
	CONTENTS_UNKNOWN, /* Not even its slack may be touched. */
};

struct piece {
	char *base;
	size_t capacity; /* 0 if its memory has gone back to the pool. */
	struct history *history;
	enum contents contents;
	bool is_borrowed; /* Its memory may be part of a block of another allocator's. */
	bool is_spaced;   /* It has a redzone, and not just padding. */
	bool has_front;   /* So has the piece before it in its slab. */
};

typedef void piece_visitor(const struct piece *piece, void *arg);

static inline size_t
piece_size(const struct piece *piece)
{
	return excess(piece->capacity, piece->history->slack);
}

static inline enum piece_state
piece_state(const struct piece *piece)
{
	return (enum piece_state)peek(&piece->history->state);
}

void piece_prepare_pattern(void);

/* Free to live. */
void piece_allocate(const struct piece *piece, size_t size, unsigned owner, uint32_t backtrace);
/* Live to dying. */
void piece_free(const struct piece *piece, unsigned owner, uint32_t backtrace);
/* Dying to free. */
void piece_bury(const struct piece *piece);
/* Dying to live, with what it held. */
void piece_resize(const struct piece *piece, size_t size, uint32_t backtrace);
/* Checks a free piece for the last time, since somebody is about to write to it. */
void piece_expose(const struct piece *piece);
/* Checks whatever should not have changed in its present state. */
void piece_check(const struct piece *piece);

/* "uma: BEFORE 0x1230 (64 bytes, zone NAME)AFTER", and then its backtraces. */
void piece_print(const struct piece *piece, const char *before, const char *after);
[[noreturn]] COLD void piece_fault(const struct piece *piece, const char *before, const char *after,
    ...) __attribute__((format(printf, 3, 4)));
