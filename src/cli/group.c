/*
 * group.c: workers come and go, so one that cannot be read does not end the look at the others.
 */
#include "group.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "sum.h"

static void *
allocate(size_t count, size_t bytes)
{
	void *array = calloc(count + 1, bytes);

	if (array == NULL)
		err(EXIT_FAILURE, NULL);
	return array;
}

static bool
has(const struct group *group, const struct target *target)
{
	for (size_t i = 0; i < group->count; i++)
		if (target_is_same(group->targets[i], target))
			return true;
	return false;
}

void
group_open(struct group *group, char **arguments, size_t count)
{
	struct rlimit files;

	/* Each process takes two descriptors. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	*group = (struct group){ .targets = allocate(count, sizeof(*group->targets)),
		.is_sum = count > 1 };
	for (size_t i = 0; i < count; i++) {
		struct target *target = allocate(1, sizeof(*target));

		if (target_try_open(target, arguments[i]) && !has(group, target))
			group->targets[group->count++] = target;
		else
			free(target);
	}
}

bool
group_read(struct group *group, struct frame *frame)
{
	*frame = (struct frame){ .readings = allocate(group->count, sizeof(*frame->readings)) };
	for (size_t i = 0; i < group->count; i++) {
		struct target *target = group->targets[i];

		if (target_read(target, &frame->readings[frame->count]))
			group->targets[frame->count++] = target;
		else
			warnx("%s has ended, or has started another program", target->name);
	}
	group->count = frame->count;
	if (frame->count == 0) {
		frame_free(frame);
		return false;
	}
	if (group->is_sum) {
		frame->snapshot = frame->sum = sum_readings(frame->readings, frame->count);
	} else {
		frame->snapshot = frame->readings->snapshot;
		frame->class_sizes = frame->readings->class_sizes;
	}
	return true;
}

void
frame_free(const struct frame *frame)
{
	for (size_t i = 0; i < frame->count; i++)
		reading_free(&frame->readings[i]);
	free(frame->readings);
	free(frame->sum);
}
