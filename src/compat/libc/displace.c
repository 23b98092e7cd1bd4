/*
 * displace.c: coming first in the search order does not catch every call. A plug-in opened with
 * RTLD_DEEPBIND searches its own dependencies first, as dlsym() does with a handle, and other
 * allocators define names that we do not. So the symbols of each allocator behind us, libc among
 * them, are pointed at functions of the heap in use. No search order changes, and no other symbol.
 */
#include "compat/libc/displace.h"

#include <string.h>

/* Not the calls that we only wrap: those must still find libc's. */
static const char *const own_names[] = { "malloc", "free", "calloc", "realloc", "posix_memalign",
	"aligned_alloc", "memalign", "valloc", "pvalloc", "malloc_usable_size", "free_sized",
	"free_aligned_sized", "malloc_trim", "mallopt", "mallinfo", "mallinfo2", "malloc_stats",
	"malloc_info", "__libc_malloc", "__libc_free", "__libc_calloc", "__libc_realloc",
	"__libc_memalign", "__libc_valloc", "__libc_pvalloc", "mallocx", "rallocx", "xallocx",
	"sallocx", "dallocx", "sdallocx", "nallocx", "mallctl", "mallctlnametomib", "mallctlbymib",
	"malloc_stats_print" };

_Atomic bool displace_has_begun, malloc_is_ours;
static struct image self, peer_ahead;

static bool
is_libc(const struct image *image)
{
	return image_symbol(image, "__libc_start_main") != NULL &&
	    image_symbol(image, "fputs") != NULL;
}

/* Any other malloc ahead of us may be a wrapper, and must not be led from libc's back to itself. */
static bool
has_a_heap_of_its_own(const struct image *image)
{
	return image_is_allocator(image) &&
	    (image_symbol(image, "mallctl") != NULL || image_symbol(image, "tc_malloc") != NULL ||
		image_symbol(image, "mi_malloc") != NULL);
}

static bool
note_successor(const struct image *image, void *arg)
{
	struct stand_in *found = arg;

	if (is_libc(image) || !image_is_allocator(image))
		found->function = image_function(image, found->name);
	return found->function != NULL;
}

void *
displace_successor(const char *name)
{
	struct stand_in found = { name, NULL };

	images_search(note_successor, &found);
	return found.function;
}

/* An allocator's name, and the definitions of it that follow. */
struct heir {
	const struct image *allocator;
	struct stand_in found;
	bool is_past;
};

/* Only one that follows: a wrapper ahead of the allocator may be calling through it. */
static bool
note_heir(const struct image *image, void *arg)
{
	struct heir *heir = arg;

	if (heir->is_past)
		return note_successor(image, &heir->found);
	heir->is_past = image->dynamic == heir->allocator->dynamic;
	return false;
}

/* What the program would call if `allocator` were not there. NULL for a name that stays its own. */
static void *
replacement(const struct image *allocator, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(own_names); i++)
		if (strcmp(name, own_names[i]) == 0)
			return image_function(
			    image_symbol(&peer_ahead, name) != NULL ? &peer_ahead : &self, name);
	for (const struct stand_in *stand_in = stand_ins; stand_in->name != NULL; stand_in++) {
		struct heir heir = { allocator, { name, NULL }, false };

		if (strcmp(name, stand_in->name) == 0)
			return images_search(note_heir, &heir) ? heir.found.function
							       : stand_in->function;
	}
	return NULL;
}

static void
rebind_table(const struct image *image, const struct image *allocator, const Elf64_Rela *table,
    size_t start, size_t bytes)
{
	for (size_t i = start; i < bytes / sizeof(*table); i++) {
		const char *name =
		    image->names + image->symbols[ELF64_R_SYM(table[i].r_info)].st_name;
		void **slot = (void **)(image->base + table[i].r_offset);

		if (ELF64_R_SYM(table[i].r_info) == STN_UNDEF ||
		    (uintptr_t)slot % sizeof(*slot) != 0 ||
		    !image_contains(allocator, (uintptr_t)*slot) ||
		    *slot != image_function(allocator, name))
			continue;
		void *target = replacement(allocator, name);

		if (target != NULL && image_set_writable(image, slot, sizeof(*slot), true)) {
			*slot = target;
			image_set_writable(image, slot, sizeof(*slot), false);
		}
	}
}

/* Mends the references that the loader has bound already. */
static bool
rebind(const struct image *image, void *allocator)
{
	rebind_table(image, allocator, image_table(image, DT_RELA),
	    image_number(image, DT_RELACOUNT), image_number(image, DT_RELASZ));
	rebind_table(
	    image, allocator, image_table(image, DT_JMPREL), 0, image_number(image, DT_PLTRELSZ));
	return false;
}

static void
repoint(const struct image *allocator, const char *name)
{
	Elf64_Sym *symbol = image_symbol(allocator, name);
	void *target = symbol != NULL ? replacement(allocator, name) : NULL;

	if (target == NULL)
		return;
	image_point(allocator, symbol, target);
	symbol->st_info = (unsigned char)ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
}

/* libc's other functions get their blocks from malloc, and need no change. */
static void
displace(struct image allocator)
{
	const bool is_peer = !is_libc(&allocator);

	if (!image_set_symbols_writable(&allocator, true))
		return;
	if (is_peer)
		images_search(rebind, &allocator);
	for (size_t i = 0; i < COUNT_OF(own_names); i++)
		repoint(&allocator, own_names[i]);
	for (const struct stand_in *stand_in = stand_ins; is_peer && stand_in->name; stand_in++)
		repoint(&allocator, stand_in->name);
	image_set_symbols_writable(&allocator, false);
}

/* Stops at a libc that is ahead of us, as after dlopen(): then the heap in use is not ours. */
static bool
displace_if_behind(const struct image *image, void *is_first)
{
	if (self.symbols != NULL) {
		if (image_is_allocator(image))
			displace(*image);
		return false;
	}
	if (image_is_self(image))
		self = *image;
	else if (image_is_allocator(image))
		*(bool *)is_first = false;
	if (self.symbols == NULL && peer_ahead.symbols == NULL && has_a_heap_of_its_own(image))
		peer_ahead = *image;
	return is_libc(image);
}

COLD void
displace_slow(void)
{
	if (atomic_exchange(&displace_has_begun, true))
		return;
	bool is_first = true;

	images_search(displace_if_behind, &is_first);
	poke(&malloc_is_ours, is_first);
	if (operators_start != NULL)
		operators_start();
}

static void __attribute__((constructor(101)))
on_load(void)
{
	displace_once();
}
