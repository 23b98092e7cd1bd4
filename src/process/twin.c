/*
 * twin.c: when both shared libraries are in one process, the first is the heap and the other lies
 * idle, since the loader binds every reference to the first. But dlsym() on the idle one's handle
 * would find its own functions and start a second heap, so it points its symbols at the first's.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/report.h"
#include "process/boot.h"

extern HIDDEN char __ehdr_start[];
extern ElfW(Dyn) _DYNAMIC[];

/* Some loaders relocate these entries, and some leave them as offsets. */
static void *
dynamic_table(ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = _DYNAMIC;
	uintptr_t base = (uintptr_t)__ehdr_start;

	while (entry->d_tag != tag)
		entry++;
	return (void *)(entry->d_un.d_ptr < base ? base + entry->d_un.d_ptr : entry->d_un.d_ptr);
}

static COLD void
defer_to_twin(void)
{
	ElfW(Sym) *symbols = dynamic_table(DT_SYMTAB);
	const char *names = dynamic_table(DT_STRTAB);
	size_t count = ((const Elf32_Word *)dynamic_table(DT_HASH))[1];
	uintptr_t page = round_down((uintptr_t)symbols, getauxval(AT_PAGESZ));
	size_t bytes = (uintptr_t)(symbols + count) - page;

	/* The link keeps code off these pages. */
	if (mprotect((void *)page, bytes, PROT_READ | PROT_WRITE) != 0)
		panic("cannot share one heap between libuma and libuma_malloc");
	for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
		const char *name = names + symbol->st_name;
		bool ours = strncmp(name, "uma_", 4) == 0 || strncmp(name, "smr_", 4) == 0;
		void *twin = ours && ELF64_ST_TYPE(symbol->st_info) != STT_TLS
		    ? dlsym(RTLD_DEFAULT, name)
		    : NULL;

		if (twin != NULL)
			symbol->st_value = (uintptr_t)twin - (uintptr_t)__ehdr_start;
	}
	mprotect((void *)page, bytes, PROT_READ);
}

/* After the constructor that starts the heap in use. */
static void __attribute__((constructor)) on_load(void)
{
	if (atomic_load(&boot_stage) == BOOT_COLD)
		defer_to_twin();
}
