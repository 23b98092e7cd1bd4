/*
 * symbol.c: finds a function's name in its object's file. dladdr() knows only exported names, and
 * takes the loader's lock.
 */
#include "observe/debug/symbol.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/report.h"
#include "conf/conf.h"
#include "observe/unwind/object.h"

#define SELF "/proc/self/exe"
#define SYMBOL_SIZE 256
#define PATH_SIZE 512
#define SYMBOLS_AT_ONCE 64

static size_t
read_at(long fd, void *buffer, size_t bytes, uint64_t offset)
{
	long length = syscall(SYS_pread64, fd, buffer, bytes, offset);

	return length > 0 ? (size_t)length : 0;
}

static bool
read_section(long fd, const Elf64_Ehdr *file, size_t index, Elf64_Shdr *section)
{
	return index < file->e_shnum &&
	    read_at(fd, section, sizeof(*section), file->e_shoff + index * sizeof(*section)) ==
	    sizeof(*section);
}

/* The offset of the function's name among the table's strings, or 0. */
static size_t
search_table(long fd, const Elf64_Shdr *table, uintptr_t address)
{
	Elf64_Sym symbols[SYMBOLS_AT_ONCE] = {};

	for (size_t done = 0, bytes; done < table->sh_size; done += bytes) {
		bytes = read_at(fd, symbols, min_size(sizeof(symbols), table->sh_size - done),
		    table->sh_offset + done);
		if (bytes == 0)
			break;
		for (size_t i = 0; i < bytes / sizeof(*symbols); i++)
			if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
			    address - symbols[i].st_value < symbols[i].st_size)
				return symbols[i].st_name;
	}
	return 0;
}

/* Leaves `name` as it is if the file has none. */
static void
find_name(const char *path, uintptr_t address, char name[SYMBOL_SIZE])
{
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Shdr table = {}, strings = {};
	Elf64_Ehdr file = {};

	if (fd < 0)
		return;
	read_at(fd, &file, sizeof(file), 0);
	for (size_t i = 0; read_section(fd, &file, i, &table); i++) {
		bool has_symbols = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM;
		size_t offset = has_symbols ? search_table(fd, &table, address) : 0;

		if (offset != 0 && read_section(fd, &file, table.sh_link, &strings)) {
			name[read_at(fd, name, SYMBOL_SIZE - 1, strings.sh_offset + offset)] = '\0';
			break;
		}
	}
	syscall(SYS_close, fd);
}

void
symbol_print_frame(size_t number, uintptr_t return_address)
{
	const uintptr_t call = return_address - 1;
	char name[SYMBOL_SIZE] = "?", program[PATH_SIZE] = "";
	struct object object;

	if (!object_find(call, &object)) {
		report("    #%zu ? (%p)", number, (void *)call);
		return;
	}
	if (object.path[0] == '\0' &&
	    !(conf.extras && syscall(SYS_readlinkat, AT_FDCWD, SELF, program, PATH_SIZE - 1) > 0))
		object.path = (const char *)getauxval(AT_EXECFN); /* A sandbox may have no /proc. */
	bool is_self = program[0] != '\0';

	if (conf.extras)
		find_name(is_self ? SELF : object.path, call - object.bias, name);
	report("    #%zu %s (%s+%#zx)", number, name, is_self ? program : object.path,
	    call - object.bias);
}
