/*
 * print.c: writes a profile. It runs outside malloc, and its own allocations may be sampled.
 */
#include "observe/profile/print.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "observe/stats/file.h"

static void
add_figures(const struct site *site, void *arg)
{
	uint64_t *sums = arg;

	for (enum figure figure = 0; figure < FIGURES; figure++)
		sums[figure] += peek(&site->figures[figure]);
}

/* A count and its bytes are not read at once, and pprof refuses bytes without a count. */
static void
print_figures(FILE *stream, const uint64_t figures[FIGURES])
{
	(void)fprintf(stream, "%" PRIu64 ": %" PRIu64 " [%" PRIu64 ": %" PRIu64 "] @",
	    figures[LIVE_COUNT], figures[LIVE_COUNT] != 0 ? figures[LIVE_BYTES] : 0,
	    figures[TOTAL_COUNT], figures[TOTAL_COUNT] != 0 ? figures[TOTAL_BYTES] : 0);
}

static void
print_site(const struct site *site, void *stream)
{
	uint64_t figures[FIGURES] = {};
	char owner[SITE_OWNER_SIZE + 1] = "";

	add_figures(site, figures);
	if (figures[TOTAL_COUNT] == 0)
		return;
	memcpy(owner, site->words + site->frames, site->owner_words * sizeof(*site->words));
	utf8_clean(owner, UTF8_HIDE_CONTROLS);
	(void)fprintf(stream, "#site %" PRIu64 " %s\n", figures[LIVE_VARIANCE], owner);
	print_figures(stream, figures);
	for (size_t i = 0; i < site->frames; i++)
		(void)fprintf(stream, " %#" PRIx64, site->words[i]);
	(void)fputs(site->frames != 0 ? "\n" : " \n", stream);
}

bool
profile_print_sites(
    FILE *stream, const struct profile *state, const struct sites *sites, size_t bytes, FILE *maps)
{
	uint64_t sums[FIGURES] = {};
	char *line = NULL;
	size_t size = 0;

	if (!sites_visit(sites, bytes, add_figures, sums))
		return false;
	(void)fputs(PROFILE_MAGIC " ", stream);
	print_figures(stream, sums);
	(void)fprintf(stream,
	    " heapprofile\n#libuma %d\n#sampled %" PRIu64 " %" PRIu64 " %d %" PRIu64 "\n",
	    PROFILE_VERSION, peek(&state->started_unix_ms), stats_unix_time_ms(), peek(&state->on),
	    peek(&state->dropped));
	sites_visit(sites, bytes, print_site, stream);
	(void)fputs(PROFILE_MAPS "\n", stream);
	while (maps != NULL && getline(&line, &size, maps) > 0) {
		if (strchr(line, '/') != NULL)
			(void)fputs(line, stream);
	}
	free(line);
	return true;
}

static void
print_build_id(FILE *stream, const unsigned char *notes, const ElfW(Phdr) * segment)
{
	const size_t align = segment->p_align == 8 ? 8 : 4;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		const size_t id = round_up(at + sizeof(*note) + note->n_namesz, align);

		at = round_up(id + note->n_descsz, align);
		if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID ||
		    note->n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		(void)fprintf(stream, "#build-id %p ", (const void *)(notes + id));
		for (size_t i = 0; i < note->n_descsz; i++)
			(void)fprintf(stream, "%02x", notes[id + i]);
		(void)fputc('\n', stream);
	}
}

static int
print_build_ids(struct dl_phdr_info *object, size_t size, void *stream)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			print_build_id(
			    stream, (const void *)(object->dlpi_addr + segment->p_vaddr), segment);
	}
	return 0;
}

/* By way of memory, since the loader's lock is held meanwhile and `stream` may block. */
static void
print_objects(FILE *stream)
{
	char *text = NULL;
	size_t bytes = 0;
	FILE *memory = open_memstream(&text, &bytes);

	if (memory == NULL)
		return;
	dl_iterate_phdr(print_build_ids, memory);
	if (fclose(memory) == 0)
		(void)fputs(text, stream);
	free(text);
}

int
profile_print(FILE *stream)
{
	const struct sites *sites = atomic_load(&profile.sites);

	if (sites == NULL)
		return ENODATA;
	FILE *maps = fopen("/proc/thread-self/maps", "re");

	errno = 0;
	profile_print_sites(stream, &profile, sites, SITES_BYTES, maps);
	print_objects(stream);
	(void)fputs(PROFILE_END "\n", stream);
	const int error = fflush(stream) == 0 && !ferror(stream) ? 0 : errno != 0 ? errno : EIO;

	if (maps != NULL)
		(void)fclose(maps);
	return error;
}

int
profile_write(const char *path)
{
	if (atomic_load(&profile.sites) == NULL)
		return ENODATA;
	FILE *stream = fopen(path, "we");

	if (stream == NULL)
		return errno;
	const int error = profile_print(stream);

	return fclose(stream) != 0 && error == 0 ? errno : error;
}
