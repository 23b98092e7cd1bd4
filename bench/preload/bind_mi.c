/*
 * bind_mi.c: makes a mimalloc that exports only mi_* names the process's malloc.
 *
 * Each standard name is a stub that jumps to its mi_* twin. At start-up every reference to a stub
 * is then pointed at the twin itself, so that a call costs what it does in any preloaded allocator.
 * Only objects that dlopen() brings in later go through the stubs.
 */
#include <err.h>
#include <link.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rows.h"

/* clang-format off */
#define EACH_FUNCTION(X) \
	X(void *, malloc, mi_malloc, (size_t a), (a)) \
	X(void *, calloc, mi_calloc, (size_t a, size_t b), (a, b)) \
	X(void *, realloc, mi_realloc, (void *a, size_t b), (a, b)) \
	X(void *, reallocarray, mi_reallocarray, (void *a, size_t b, size_t c), (a, b, c)) \
	X(void *, aligned_alloc, mi_aligned_alloc, (size_t a, size_t b), (a, b)) \
	X(void *, memalign, mi_memalign, (size_t a, size_t b), (a, b)) \
	X(void *, valloc, mi_valloc, (size_t a), (a)) \
	X(void *, pvalloc, mi_pvalloc, (size_t a), (a)) \
	X(int, posix_memalign, mi_posix_memalign, (void **a, size_t b, size_t c), (a, b, c)) \
	X(size_t, malloc_usable_size, mi_usable_size, (void *a), (a)) \
	X(void, free, mi_free, (void *a), (a)) \
	X(void, free_sized, mi_free_size, (void *a, size_t b), (a, b)) \
	X(void *, _ZnwmSt11align_val_t, mi_new_aligned, (size_t a, size_t b), (a, b)) \
	X(void, _ZdlPvmSt11align_val_t, mi_free_size_aligned, (void *a, size_t b, size_t c), (a, b, c)) \
	X(void *, _Znwm, mi_new, (size_t a), (a)) \
	X(void *, _Znam, mi_new, (size_t a), (a)) \
	X(void, _ZdlPv, mi_free, (void *a), (a)) \
	X(void, _ZdaPv, mi_free, (void *a), (a)) \
	X(void, _ZdlPvm, mi_free_size, (void *a, size_t b), (a, b)) \
	X(void, _ZdaPvm, mi_free_size, (void *a, size_t b), (a, b))

#define STUB(type, name, twin, parameters, arguments) \
	type twin parameters; \
	type name parameters; \
	type name parameters { return twin arguments; }
#define BINDING(type, name, twin, parameters, arguments) { #name, (void (*)(void))(twin) },
/* clang-format on */

EACH_FUNCTION(STUB)

static const struct {
	const char *name;
	void (*twin)(void);
} bindings[] = { EACH_FUNCTION(BINDING) };

static void
overwrite(uintptr_t slot, void (*function)(void))
{
	uintptr_t page_size = (uintptr_t)getpagesize();

	if (mprotect((void *)(slot & -page_size), page_size, PROT_READ | PROT_WRITE) != 0)
		err(EXIT_FAILURE, "cannot bind malloc to mi_malloc");
	*(void (**)(void))slot = function;
}

/* `tags` holds the object's dynamic section, in which the loader has made addresses absolute. */
static void
rebind_table(uintptr_t base, const uintptr_t tags[DT_NUM], int table_tag, int size_tag)
{
	const Elf64_Rela *table = (const Elf64_Rela *)tags[table_tag];
	const Elf64_Sym *symbols = (const Elf64_Sym *)tags[DT_SYMTAB];

	for (size_t i = 0; i < tags[size_tag] / sizeof(*table); i++) {
		size_t symbol = ELF64_R_SYM(table[i].r_info);

		if (symbol == STN_UNDEF)
			continue;
		const char *name = (const char *)tags[DT_STRTAB] + symbols[symbol].st_name;

		for (size_t j = 0; j < COUNT_OF(bindings); j++)
			if (name[0] == bindings[j].name[0] && strcmp(name, bindings[j].name) == 0)
				overwrite(base + table[i].r_offset, bindings[j].twin);
	}
}

__attribute__((constructor)) static void
rebind(void)
{
	for (const struct link_map *map = _r_debug.r_map; map != NULL; map = map->l_next) {
		uintptr_t tags[DT_NUM] = {};

		for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
			if (entry->d_tag < DT_NUM)
				tags[entry->d_tag] = entry->d_un.d_ptr;
		rebind_table(map->l_addr, tags, DT_RELA, DT_RELASZ);
		rebind_table(map->l_addr, tags, DT_JMPREL, DT_PLTRELSZ);
	}
}
