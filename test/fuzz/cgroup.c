/*
 * cgroup.c: the cgroup and pressure files may hold anything.
 *
 * The build renames the readers' syscall(), so no real file is opened. The input is a series of
 * files, parted by '|', and each open gets the next. An empty one is missing.
 */
#include "os/cgroup.h"

#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/base.h"
#include "fuzz.h"

#define THE_DESCRIPTOR 3

static const uint8_t *next_file, *input_end, *position, *file_end;
static size_t most_per_read;
static bool is_open;

static long
open_next(const char *path)
{
	EXPECT(!is_open && strlen(path) < PATH_MAX);
	position = next_file;
	file_end = memchr(position, '|', (size_t)(input_end - position));
	next_file = file_end != NULL ? file_end + 1 : (file_end = input_end);
	is_open = position < file_end;
	return is_open ? THE_DESCRIPTOR : -1;
}

static long
read_some(void *buffer, size_t room)
{
	size_t count = min_size(min_size(room, most_per_read), (size_t)(file_end - position));

	EXPECT(is_open && room > 0);
	memcpy(buffer, position, count);
	position += count;
	return (long)count;
}

long
syscall(long number, ...)
{
	va_list arguments;
	long result = 0;

	va_start(arguments, number);
	(void)va_arg(arguments, int);
	if (number == SYS_close) {
		EXPECT(is_open);
		is_open = false;
	} else if (number == SYS_openat) {
		result = open_next(va_arg(arguments, const char *));
	} else if (number == SYS_read) {
		void *buffer = va_arg(arguments, void *);

		result = read_some(buffer, va_arg(arguments, size_t));
	}
	va_end(arguments);
	return result;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct cgroup cgroup;
	struct cgroup_room room = {};
	uint64_t stall_us;

	next_file = data;
	input_end = data + size;
	most_per_read = size % 2 == 0 ? SIZE_MAX : 1 + size / 8;
	cgroup_find(&cgroup, "/root");
	EXPECT(cgroup.v1.length < PATH_MAX && cgroup.v2.length < PATH_MAX);
	if (cgroup_read_room(&cgroup, &room))
		EXPECT(room.room_bytes <= room.limit_bytes);
	psi_read_stall(&cgroup, &stall_us);
	EXPECT(!is_open);
	return 0;
}
