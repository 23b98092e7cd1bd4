#include <stdlib.h>

#include "deep_plugin.h"

void *deep_early_block;

static void __attribute__((constructor))
on_load(void)
{
	deep_early_block = malloc(DEEP_SIZE);
}
