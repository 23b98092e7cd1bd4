/*
 * controls.h: the table behind mallctl().
 */
#pragma once

#include "malloc/class.h"

/* In a name, these words stand for numbers. */
#define WORD_ARENA 'A'
#define WORD_CLASS 'C'
#define WORD_LARGE 'L'

/* What a call is about. */
struct subject {
	size_t arena; /* ALL_ARENAS if the name has none. */
	size_t index; /* Of a size. */
	uint64_t arg; /* From the table. */
};

#define NOT_CREATED UINT64_MAX

struct control {
	const char *name;
	size_t size; /* Of its value; 0 for an action. */
	uint64_t (*read)(const struct subject *subject);
	int (*write)(const struct subject *subject, uint64_t value);
	uint64_t arg;
	bool creates;        /* Reading does, or gives NOT_CREATED. */
	bool value_optional; /* Without one, `write` gets 0. */
	bool is_absent;      /* It fails, but leaves a value that is safe to use. */
};

extern HIDDEN const struct control controls[];
extern HIDDEN const size_t control_count;

/* Whether `number` may stand for that word. Sets it in `subject`. */
bool subject_take(struct subject *subject, char word, size_t number);

/* figures.c: the statistics as of the last epoch. */
enum epoch_figure {
	FIGURE_EPOCH,
	FIGURE_ALLOCATED,
	FIGURE_ACTIVE,
	FIGURE_METADATA,
	FIGURE_RESIDENT,
	FIGURE_RETAINED,
	FIGURE_SMALL_BYTES,
	FIGURE_LARGE_BYTES,
	FIGURE_ACTIVE_PAGES,
	FIGURE_DIRTY_PAGES,
	FIGURE_LAZY_PAGES,
	FIGURE_PURGED_PAGES,
	FIGURE_THREADS,
	FIGURE_HELPERS,
	FIGURE_CLASS_BLOCKS, /* One for each class, as of the next. */
	FIGURE_CLASS_SLABS = FIGURE_CLASS_BLOCKS + CLASS_COUNT,
	FIGURE_END = FIGURE_CLASS_SLABS + CLASS_COUNT
};

void figures_refresh(void);
uint64_t figure_at(size_t index);
