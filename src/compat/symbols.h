/*
 * symbols.h: the dynamic symbol tables of loaded objects, read and edited in place. Unlike dlsym(),
 * nothing here allocates, or changes errno or the message that dlerror() has for the program.
 */
#pragma once

#include <link.h>

#include "base/base.h"

struct image {
	uintptr_t base;
	const Elf64_Phdr *segments;
	unsigned segment_count;
	const Elf64_Dyn *dynamic;
	Elf64_Sym *symbols;
	const char *names;
};

/* Offers the images in the order of loading until `visit` accepts one, and says whether it did. */
typedef bool image_visitor(const struct image *image, void *arg);
bool images_search(image_visitor *visit, void *arg);

/* The image that this code is in. All zeroes in a static program. */
struct image image_self(void);
bool image_is_self(const struct image *image);
bool image_contains(const struct image *image, uintptr_t address);

/* An entry of the dynamic section as a number or as an address; 0 if there is none. */
size_t image_number(const struct image *image, Elf64_Sxword tag);
void *image_table(const struct image *image, Elf64_Sxword tag);

size_t image_symbol_count(const struct image *image);
/* The image's definition in its default version, or NULL. */
Elf64_Sym *image_symbol(const struct image *image, const char *name);
bool image_symbol_has_version(const struct image *image, const Elf64_Sym *symbol);
/* The same as an address. */
void *image_function(const struct image *image, const char *name);
/* The first definition after this code's image, or failing that before it. */
void *images_next_function(const char *name);

/* Makes part of one segment writable, or as the loader left it. False if the system refuses. */
bool image_set_writable(const struct image *image, const void *start, size_t bytes, bool writable);
bool image_set_symbols_writable(const struct image *image, bool writable);

/* Lookups that land on `symbol` will give `target`. With NULL they pass it by. */
static inline void
image_point(const struct image *image, Elf64_Sym *symbol, const void *target)
{
	symbol->st_value = target != NULL ? (uintptr_t)target - image->base : 0;
}
