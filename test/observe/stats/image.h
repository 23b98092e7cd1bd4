/*
 * image.h: a stats_file in memory.
 */
#ifndef STAT_IMAGE_H
#define STAT_IMAGE_H

#include <stdlib.h>
#include <string.h>

#include "observe/stats/format.h"

/* The caller frees it. */
static inline char *
image_of(const struct uma_snapshot *snapshot, size_t *bytes)
{
	struct format_image image = {};

	format_encode(&image, snapshot);
	char *file = malloc(image.bytes), *end = file;

	if (file == NULL)
		abort();
	for (size_t i = 0; i < FORMAT_PARTS; i++)
		end = mempcpy(end, image.parts[i].iov_base, image.parts[i].iov_len);
	*bytes = image.bytes;
	return file;
}

/* Mends the checksum, so that a change reaches the checks behind it. */
static inline void
image_seal(char *file, size_t bytes)
{
	uint64_t checksum = format_checksum(&(struct iovec){ file, bytes - sizeof(checksum) }, 1);

	memcpy(file + bytes - sizeof(checksum), &checksum, sizeof(checksum));
}

#endif
