/*
 * objects.c: finds the file that was mapped. Another build's symbols would name the wrong code, so
 * build ids are compared.
 */
#include "objects.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"

#define MOST_ID_BYTES 64
#define DEBUG_DIRECTORY "/usr/lib/debug"

static bool
has_same_id(const struct mapping *first, const struct target *target, Dwfl_Module *module)
{
	const unsigned char *id;
	unsigned char theirs[MOST_ID_BYTES];
	char hex[2 * MOST_ID_BYTES + 1] = "";
	GElf_Addr bias, address = 0;

	if (dwfl_module_getelf(module, &bias) == NULL)
		return false;
	const int length = dwfl_module_build_id(module, &id, &address);
	const size_t bytes = length > 0 && length <= MOST_ID_BYTES ? (size_t)length : 0;

	if (target->path == NULL && bytes != 0)
		return target->process.remote.read(
			   &target->process.remote, theirs, address, bytes) &&
		    memcmp(id, theirs, bytes) == 0;
	for (size_t i = 0; i < bytes; i++)
		(void)sprintf(hex + 2 * i, "%02x", id[i]);
	return first->build_id != NULL ? strcmp(hex, first->build_id) == 0 : !first->is_deleted;
}

/* Takes `path`. A file that is `certain` to be the one needs no id. */
static Dwfl_Module *
try_file(char *path, bool certain, const struct mapping *first, const struct target *target,
    const Dwfl_Callbacks *callbacks)
{
	struct stat status;
	/* Opening a device can have effects. */
	const int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
	    ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
	    : -1;
	Dwfl *session = fd >= 0 ? dwfl_begin(callbacks) : NULL;
	Dwfl_Module *module = session != NULL
	    ? dwfl_report_elf(
		  session, first->path, certain ? first->path : path, fd, first->start, false)
	    : NULL;

	free(path);
	if (module != NULL && dwfl_report_end(session, NULL, NULL) == 0 &&
	    (certain || has_same_id(first, target, module)))
		return module;
	if (module == NULL && fd >= 0)
		close(fd);
	dwfl_end(session);
	return NULL;
}

/* A process may have a root of its own, and its files may have been replaced since it started. */
static Dwfl_Module *
open_module(const struct heap *heap, const struct mapping *first, const struct target *target)
{
	static char *debug_path;
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.debuginfo_path = &debug_path };
	const char *thread = heap->thread;
	Dwfl_Module *module = NULL;

	if (thread != NULL) {
		if (debug_path == NULL)
			debug_path = format(
			    ":.debug:" DEBUG_DIRECTORY ":/proc/%s/root" DEBUG_DIRECTORY, thread);
		module = try_file(format("/proc/%s/root%s", thread, first->path), false, first,
		    target, &callbacks);
	}
	if (module == NULL)
		module = try_file(format("%s", first->path), false, first, target, &callbacks);
	if (module == NULL && thread != NULL)
		module = try_file(format("/proc/%s/map_files/%" PRIx64 "-%" PRIx64, thread,
				      first->start, first->end),
		    true, first, target, &callbacks);
	/* The link above takes more rights than a debugger's, and this one does not. */
	if (module == NULL && thread != NULL)
		module = try_file(format("/proc/%s/exe", thread), false, first, target, &callbacks);
	return module;
}

struct object *
object_at(const struct heap *heap, const struct target *target, uint64_t address)
{
	static struct object *objects; /* Beside each one's first mapping. */
	const struct mapping *first = heap_mapping_at(heap, address);

	if (first == NULL)
		return NULL;
	if (objects == NULL && (objects = calloc(heap->mapping_count, sizeof(*objects))) == NULL)
		err(EXIT_UMA_FAILED, NULL);
	while (first > heap->mappings && strcmp(first[-1].path, first->path) == 0 &&
	    first[-1].offset <= first->offset)
		first--;
	struct object *object = &objects[first - heap->mappings];

	if (object->name != NULL)
		return object;
	char *shown = format("%s", first->path);

	utf8_clean(shown, UTF8_HIDE_CONTROLS);
	*object = (struct object){ basename(shown), first->start,
		{ .module = open_module(heap, first, target) } };
	if (object->index.module == NULL)
		warnx("the build of %s that ran is not here, so its frames have no names", shown);
	return object;
}
