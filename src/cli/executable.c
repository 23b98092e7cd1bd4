/*
 * executable.c: reads "#!" lines and ELF program headers.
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
