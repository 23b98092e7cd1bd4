/*
 * object.c: asks the loader, in the one way that each libc allows from inside malloc.
 */
#include "observe/unwind/object.h"

#include <link.h>
#include <sys/auxv.h>

#if !HAS_OBJECTS
bool
object_find(uintptr_t address, struct object *object)
{
	(void)address, (void)object;
	return false;
}
#elif defined(__GLIBC__)
bool
object_find(uintptr_t address, struct object *object)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	*object = (struct object){ found.dlfo_link_map->l_name, found.dlfo_link_map->l_addr,
		found.dlfo_eh_frame };
	return true;
}
#else
struct search {
	uintptr_t address;
	struct object *object;
};

static int
holds_address(struct dl_phdr_info *info, size_t size, void *arg)
{
	const struct search *search = arg;
	bool is_program = (uintptr_t)info->dlpi_phdr == getauxval(AT_PHDR), found = false;

	(void)size;
	*search->object =
	    (struct object){ is_program ? "" : info->dlpi_name, info->dlpi_addr, NULL };
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		found |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
		if (segment->p_type == PT_GNU_EH_FRAME)
			search->object->unwind_index = (const uint8_t *)start;
	}
	return found;
}

/* musl's loader has a heap of its own, and so never calls malloc with its lock held. */
bool
object_find(uintptr_t address, struct object *object)
{
	return dl_iterate_phdr(holds_address, &(struct search){ address, object }) != 0;
}
#endif
