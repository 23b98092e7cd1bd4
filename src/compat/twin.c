/*
 * twin.c: when both shared libraries are in one process, the first is the heap and the other lies
 * idle, since the loader binds every reference to the first. But dlsym() on the idle one's handle
 * would find its own functions and start a second heap, so it points its symbols at the first's.
 */
#include <dlfcn.h>
#include <string.h>

#include "base/report.h"
#include "compat/symbols.h"
#include "process/boot.h"

static COLD void
defer_to_twin(void)
{
	const struct image self = image_self();
	const size_t count = image_symbol_count(&self);

	/* The link keeps code off these pages. */
	if (!image_set_symbols_writable(&self, true))
		panic("cannot share one heap between libuma and libuma_malloc");
	for (Elf64_Sym *symbol = self.symbols; symbol < self.symbols + count; symbol++) {
		const char *name = self.names + symbol->st_name;
		bool ours = strncmp(name, "uma_", 4) == 0 || strncmp(name, "smr_", 4) == 0;
		void *twin = ours && ELF64_ST_TYPE(symbol->st_info) != STT_TLS
		    ? dlsym(RTLD_DEFAULT, name)
		    : NULL;

		if (twin != NULL)
			image_point(&self, symbol, twin);
	}
	image_set_symbols_writable(&self, false);
}

/* After the constructor that starts the heap in use. */
static void __attribute__((constructor))
on_load(void)
{
	if (atomic_load(&boot_stage) == BOOT_COLD)
		defer_to_twin();
}
