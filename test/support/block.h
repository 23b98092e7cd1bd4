/*
 * block.h: marks on heap blocks, which show if one is overwritten or handed out twice.
 */
#ifndef SUPPORT_BLOCK_H
#define SUPPORT_BLOCK_H

#include <stddef.h>
#include <string.h>

static inline bool
block_is_filled(const void *block, size_t size, unsigned char byte)
{
	const unsigned char *bytes = block;

	return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

#endif
