/*
 * life.c: a search tree of address ranges, in which two that overlap compare equal.
 */
#include "life.h"

#include <errno.h>
#include <search.h>

#include "support/require.h"

struct life {
	uintptr_t start, end;
	unsigned stages;
};

size_t life_refusal_countdown;
static void *lives;

static int
compare(const void *left, const void *right)
{
	const struct life *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

/* Returns the stages that it had passed. */
static unsigned
advance(void *item, size_t bytes, enum stage stage)
{
	struct life *fresh = malloc(sizeof(*fresh));

	REQUIRE(fresh != NULL);
	*fresh = (struct life){ (uintptr_t)item, (uintptr_t)item + bytes, 0 };
	struct life *life = *(struct life **)tsearch(fresh, &lives, compare);
	unsigned before = life->stages;

	REQUIRE(life->start == fresh->start && life->end == fresh->end);
	REQUIRE(before < stage);
	life->stages |= stage;
	if (life != fresh)
		free(fresh);
	return before; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it. */
}

static void
retreat(void *item, enum stage stage)
{
	struct life key = { (uintptr_t)item, (uintptr_t)item + 1, 0 };
	struct life **found = tfind(&key, &lives, compare);

	REQUIRE(found != NULL && (*found)->start == key.start);
	struct life *life = *found;

	REQUIRE(life->stages / stage == 1);
	life->stages -= stage;
	if (life->stages == 0) {
		tdelete(life, &lives, compare);
		free(life);
	}
}

static int
advance_or_refuse(void *item, int size, enum stage stage)
{
	if (life_refusal_countdown != 0 && --life_refusal_countdown == 0)
		return ENOMEM;
	advance(item, (size_t)size, stage);
	return 0;
}

int
life_init(void *item, int size, int flags)
{
	(void)flags;
	return advance_or_refuse(item, size, STAGE_INIT);
}

void
life_fini(void *item, int size)
{
	(void)size;
	retreat(item, STAGE_INIT);
}

int
life_zinit(void *item, int size, int flags)
{
	(void)flags;
	return advance_or_refuse(item, size, STAGE_ZINIT);
}

void
life_zfini(void *item, int size)
{
	(void)size;
	retreat(item, STAGE_ZINIT);
}

int
life_ctor(void *item, int size, void *arg, int flags)
{
	(void)arg, (void)flags;
	return advance_or_refuse(item, size, STAGE_CTOR);
}

void
life_dtor(void *item, int size, void *arg)
{
	(void)size, (void)arg;
	retreat(item, STAGE_CTOR);
}

void
life_hold(void *item, size_t bytes, unsigned stages)
{
	REQUIRE(advance(item, bytes, STAGE_HELD) == stages);
}

void
life_drop(void *item)
{
	retreat(item, STAGE_HELD);
}

bool
life_is_over(void)
{
	return lives == NULL;
}
