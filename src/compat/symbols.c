/*
 * symbols.c: just enough of ELF to find a symbol as the loader would.
 */
#include "compat/symbols.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VERSION_IS_HIDDEN 0x8000

/* The Bloom filter is followed by the buckets, and those by a hash for each symbol from `first`. */
struct gnu_hash {
	uint32_t bucket_count, first, filter_words, filter_shift;
	uint64_t filter[];
};

size_t
image_number(const struct image *image, Elf64_Sxword tag)
{
	for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* Some loaders relocate these entries, and some leave them as offsets. */
void *
image_table(const struct image *image, Elf64_Sxword tag)
{
	uintptr_t value = image_number(image, tag);

	return (void *)(value == 0 || image_contains(image, value) ? value : image->base + value);
}

static const Elf64_Phdr *
segment_at(const struct image *image, Elf64_Word type, uintptr_t address)
{
	for (unsigned i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == type &&
		    address - image->base - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

bool
image_contains(const struct image *image, uintptr_t address)
{
	return segment_at(image, PT_LOAD, address) != NULL;
}

struct search {
	image_visitor *visit;
	void *arg;
};

static int
offer(struct dl_phdr_info *info, size_t size, void *arg)
{
	const struct search *search = arg;
	struct image image = { .base = info->dlpi_addr,
		.segments = info->dlpi_phdr,
		.segment_count = info->dlpi_phnum };

	(void)size;
	for (unsigned i = 0; i < image.segment_count; i++)
		if (image.segments[i].p_type == PT_DYNAMIC)
			image.dynamic = (const Elf64_Dyn *)(image.base + image.segments[i].p_vaddr);
	image.symbols = image_table(&image, DT_SYMTAB);
	image.names = image_table(&image, DT_STRTAB);
	return image.symbols != NULL && search->visit(&image, search->arg);
}

bool
images_search(image_visitor *visit, void *arg)
{
	return dl_iterate_phdr(offer, &(struct search){ visit, arg }) != 0;
}

bool
image_is_self(const struct image *image)
{
	return image_contains(image, (uintptr_t)offer);
}

static bool
copy_self(const struct image *image, void *self)
{
	if (!image_is_self(image))
		return false;
	*(struct image *)self = *image;
	return true;
}

struct image
image_self(void)
{
	struct image self = {};

	images_search(copy_self, &self);
	return self;
}

static const uint32_t *
buckets_of(const struct gnu_hash *table)
{
	return (const uint32_t *)(table->filter + table->filter_words);
}

/* The index after the last symbol of the chain that starts at `index`. 0 is the empty chain. */
static size_t
chain_end(const struct gnu_hash *table, size_t index)
{
	const uint32_t *hashes = buckets_of(table) + table->bucket_count;

	if (index == 0)
		return 0;
	while (!(hashes[index - table->first] & 1))
		index++;
	return index + 1;
}

size_t
image_symbol_count(const struct image *image)
{
	const uint32_t *old_table = image_table(image, DT_HASH);
	const struct gnu_hash *table = image_table(image, DT_GNU_HASH);
	size_t last_chain = 0;

	if (old_table != NULL)
		return old_table[1];
	for (size_t i = 0; table != NULL && i < table->bucket_count; i++)
		last_chain = max_size(last_chain, buckets_of(table)[i]);
	return last_chain != 0 ? chain_end(table, last_chain) : 0;
}

static unsigned
version_of(const struct image *image, const Elf64_Sym *symbol)
{
	const Elf64_Half *versions = image_table(image, DT_VERSYM);

	return versions != NULL ? versions[symbol - image->symbols] : VER_NDX_GLOBAL;
}

bool
image_symbol_has_version(const struct image *image, const Elf64_Sym *symbol)
{
	return version_of(image, symbol) > VER_NDX_GLOBAL;
}

Elf64_Sym *
image_symbol(const struct image *image, const char *name)
{
	const struct gnu_hash *table = image_table(image, DT_GNU_HASH);
	size_t start = 0, end;

	if (table != NULL && table->bucket_count != 0) {
		uint32_t hash = 5381;

		for (const char *letter = name; *letter != '\0'; letter++)
			hash = hash * 33 + (unsigned char)*letter;
		start = buckets_of(table)[hash % table->bucket_count];
		end = chain_end(table, start);
	} else {
		end = image_symbol_count(image);
	}
	for (size_t i = start; i < end; i++) {
		Elf64_Sym *symbol = &image->symbols[i];

		if (symbol->st_shndx != SHN_UNDEF &&
		    strcmp(image->names + symbol->st_name, name) == 0 &&
		    !(version_of(image, symbol) & VERSION_IS_HIDDEN))
			return symbol;
	}
	return NULL;
}

void *
image_function(const struct image *image, const char *name)
{
	const Elf64_Sym *symbol = image_symbol(image, name);

	if (symbol == NULL)
		return NULL;
	void *address = (void *)(image->base + symbol->st_value);

	return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
	    ? ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP))
	    : address;
}

struct next {
	const char *name;
	void *function;
	bool past_self;
};

static bool
note_next(const struct image *image, void *arg)
{
	struct next *next = arg;
	void *function = image_function(image, next->name);

	if (image_is_self(image)) {
		next->past_self = true;
		return false;
	}
	if (function != NULL)
		next->function = function;
	return function != NULL && next->past_self;
}

void *
images_next_function(const char *name)
{
	struct next next = { .name = name };

	images_search(note_next, &next);
	return next.function;
}

/* Where tables and code share a segment, as on aarch64, the code comes after these. */
static uintptr_t
tables_end(const struct image *image, const Elf64_Phdr *segment)
{
	static const Elf64_Sxword tags[][2] = { { DT_JMPREL, DT_PLTRELSZ },
		{ DT_STRTAB, DT_STRSZ } };

	for (size_t i = 0; i < COUNT_OF(tags); i++) {
		const uintptr_t table = (uintptr_t)image_table(image, tags[i][0]);

		if (segment_at(image, PT_LOAD, table) == segment)
			return table + image_number(image, tags[i][1]);
	}
	return 0;
}

/*
 * Only pages that may hold code stay executable, since a sandbox may refuse that to any that are or
 * were writable. The call is bare because mprotect() may be wrapped.
 */
bool
image_set_writable(const struct image *image, const void *start, size_t bytes, bool writable)
{
	const size_t page_size = getauxval(AT_PAGESZ);
	const uintptr_t page = round_down((uintptr_t)start, page_size);
	const Elf64_Phdr *segment = segment_at(image, PT_LOAD, (uintptr_t)start);
	/* The loader protects those pages whose last byte is to be read-only after relocation. */
	const bool sealed = segment_at(image, PT_GNU_RELRO, page + page_size - 1) != NULL;
	const int saved_errno = errno;

	if (segment == NULL || (segment->p_flags & PF_W && !sealed))
		return segment != NULL;
	const uintptr_t end = round_up((uintptr_t)start + bytes, page_size);
	const bool has_code = segment->p_flags & PF_X && end > tables_end(image, segment);
	const long result = syscall(SYS_mprotect, page, end - page,
	    PROT_READ | (writable ? PROT_WRITE : 0) | (has_code ? PROT_EXEC : 0));

	errno = saved_errno;
	return result == 0;
}

bool
image_set_symbols_writable(const struct image *image, bool writable)
{
	return image_set_writable(
	    image, image->symbols, image_symbol_count(image) * sizeof(Elf64_Sym), writable);
}
