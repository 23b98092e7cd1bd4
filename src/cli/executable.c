/*
 * executable.c: reads "#!" lines, ELF program headers, and the signs of a linked-in allocator.
 */
#include "executable.h"

#include "command.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/binfmts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool
read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	return pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static enum executable_kind
read_elf(int fd, struct executable *executable)
{
	Elf64_Ehdr file;
	Elf64_Phdr segment;

	if (!read_at(fd, &file, sizeof(file), 0))
		return EXECUTABLE_UNKNOWN;
	if (file.e_ident[EI_CLASS] == ELFCLASS32)
		return EXECUTABLE_ELF32;
	if (file.e_phnum == 0)
		return EXECUTABLE_UNKNOWN;
	executable->machine = file.e_machine;
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (!read_at(fd, &segment, sizeof(segment), file.e_phoff + i * sizeof(segment)))
			return EXECUTABLE_UNKNOWN;
		if (segment.p_type != PT_INTERP)
			continue;
		if (segment.p_filesz >= sizeof(executable->interpreter) ||
		    !read_at(fd, executable->interpreter, segment.p_filesz, segment.p_offset))
			return EXECUTABLE_UNKNOWN;
	}
	return EXECUTABLE_ELF;
}

static enum executable_kind
read_script(char *line, struct executable *executable)
{
	static_assert(BINPRM_BUF_SIZE < PATH_MAX, "any word of the line fits its field");
	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "#!%s%s", executable->interpreter, executable->argument) < 1)
		return EXECUTABLE_UNKNOWN;
	return EXECUTABLE_SCRIPT;
}

void
executable_read(const char *path, struct executable *executable)
{
	char head[BINPRM_BUF_SIZE + 1] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	*executable = (struct executable){ .kind = EXECUTABLE_UNKNOWN };
	if (fd < 0)
		return;
	if (read(fd, head, BINPRM_BUF_SIZE) > 0) {
		bool elf = memcmp(head, ELFMAG, SELFMAG) == 0;

		executable->kind = elf ? read_elf(fd, executable) : read_script(head, executable);
	}
	close(fd);
}

/* Part of a mapped file. */
struct bytes {
	const char *start;
	size_t size;
};

/* Empty unless it lies whole within `whole`, and is aligned. */
static struct bytes
part_of(struct bytes whole, uint64_t offset, uint64_t size, size_t align)
{
	if (offset > whole.size || size > whole.size - offset || offset % align != 0)
		return (struct bytes){ whole.start, 0 };
	return (struct bytes){ whole.start + offset, size };
}

static bool
is_named(struct bytes names, uint32_t offset, const char *name)
{
	const size_t size = strlen(name) + 1;

	return part_of(names, offset, size, 1).size != 0 &&
	    memcmp(names.start + offset, name, size) == 0;
}

static bool
defines(struct bytes table, struct bytes names, const char *name)
{
	const Elf64_Sym *symbols = (const void *)table.start;

	for (size_t i = 0; i < table.size / sizeof(*symbols); i++)
		if (symbols[i].st_shndx != SHN_UNDEF && is_named(names, symbols[i].st_name, name))
			return true;
	return false;
}

/*
 * An allocator under a prefix, as in Redis or a Rust program, may leave no symbol once stripped.
 * Its messages stay. They are joined here, or this command would have them too.
 */
static const char *
allocator_among(struct bytes constants)
{
	static const char *const signs[][3] = { { "<", "jemalloc", ">: Malformed conf string" },
		{ "", "mimalloc", ": warning: " }, { "/", "tcmalloc", ".cc" } };
	char sign[64];

	for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++) {
		const int length =
		    snprintf(sign, sizeof(sign), "%s%s%s", signs[i][0], signs[i][1], signs[i][2]);

		if (memmem(constants.start, constants.size, sign, (size_t)length) != NULL)
			return signs[i][1];
	}
	return NULL;
}

static const char *
allocator_in(struct bytes file)
{
	const Elf64_Ehdr *header = (const void *)file.start;
	const struct bytes table = part_of(
	    file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), alignof(Elf64_Shdr));
	const Elf64_Shdr *sections = (const void *)table.start;
	const size_t count = table.size / sizeof(*sections);
	const char *named = NULL;
	bool has_malloc = false;

	for (size_t i = 0; i < count && header->e_shstrndx < count; i++) {
		const Elf64_Shdr *section = &sections[i];
		const bool has_symbols = section->sh_type == SHT_DYNSYM && section->sh_link < count;
		const Elf64_Shdr *strings =
		    &sections[has_symbols ? section->sh_link : header->e_shstrndx];
		const struct bytes names = part_of(file, strings->sh_offset, strings->sh_size, 1);
		const struct bytes content = part_of(file, section->sh_offset, section->sh_size,
		    has_symbols ? alignof(Elf64_Sym) : 1);

		if (has_symbols)
			has_malloc = defines(content, names, "malloc");
		else if (is_named(names, section->sh_name, ".rodata"))
			named = allocator_among(content);
	}
	return named != NULL ? named : has_malloc ? "a malloc" : NULL;
}

const char *
executable_allocator(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *allocator = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	const size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
	char *file = size >= sizeof(Elf64_Ehdr) ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
						: MAP_FAILED;

	if (file != MAP_FAILED) {
		allocator = allocator_in((struct bytes){ file, size });
		munmap(file, size);
	}
	close(fd);
	return allocator;
}

char *
executable_self(void)
{
	char *path = realpath("/proc/self/exe", NULL);

	if (path == NULL) /* A sandbox may have no /proc. */
		path = realpath((const char *)getauxval(AT_EXECFN), NULL);
	if (path == NULL)
		err(EXIT_UMA_FAILED, "cannot find its own file");
	return path;
}
