/*
 * held.c: counts a process's pages from smaps, and finds the holes in its huge pages from pagemap.
 */
#include "held.h"

#include <err.h>
#include <linux/kernel-page-flags.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common.h"
#include "rows.h"

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)
#define ENTRY_FRAME ((UINT64_C(1) << 55) - 1)
#define ANONYMOUS_TAIL (1U << KPF_ANON | 1U << KPF_THP | 1U << KPF_COMPOUND_TAIL)
#define BLOCKS_MAX ((size_t)1 << 23) /* 16 TiB. */
#define BATCH 8192

/* A block is the aligned frames that one huge page would fill. */
struct census {
	int pagemap, flags;
	size_t page_bytes, block_pages, block_count;
	bool blind;
	uint64_t entries[BATCH];
	uint32_t blocks[BLOCKS_MAX]; /* Those in which the process has a page. */
	struct {
		uint16_t pages;
		bool shared;
	} mapped[BLOCKS_MAX];
	char smaps[128 * MIB]; /* Enough for the kernel's default limit on mappings. */
};

static int
open_of(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

static void
read_smaps(struct census *census, pid_t pid)
{
	int fd = open_of(pid, "smaps");
	size_t length = 0;
	ssize_t got;

	while ((got = read(fd, census->smaps + length, sizeof(census->smaps) - 1 - length)) > 0)
		length += (size_t)got;
	if (got < 0 || length == 0)
		errx(EXIT_FAILURE, "cannot read the mappings of process %d", pid);
	close(fd);
}

static void
note_entry(struct census *census, uint64_t entry)
{
	size_t block = (entry & ENTRY_FRAME) / census->block_pages;

	if ((entry & ENTRY_FRAME) == 0 || block >= BLOCKS_MAX) {
		census->blind = true;
		return;
	}
	if (census->mapped[block].pages == 0)
		census->blocks[census->block_count++] = (uint32_t)block;
	/* The zero page may be mapped any number of times. */
	if (census->mapped[block].pages < census->block_pages)
		census->mapped[block].pages++;
	census->mapped[block].shared |= (entry & ENTRY_EXCLUSIVE) == 0;
}

static void
note_range(struct census *census, size_t start, size_t end)
{
	end /= census->page_bytes;
	for (size_t page = start / census->page_bytes; page < end && !census->blind;
	    page += BATCH) {
		ssize_t got = pread(census->pagemap, census->entries,
		    MIN(BATCH, end - page) * sizeof(uint64_t), (off_t)(page * sizeof(uint64_t)));

		census->blind = got < 0;
		for (ssize_t i = 0; i < got / (ssize_t)sizeof(uint64_t); i++)
			if (census->entries[i] & ENTRY_PRESENT)
				note_entry(census, census->entries[i]);
	}
}

/* Compound pages are aligned, so only one that fills a block has a tail in the block's middle. */
static size_t
hole_bytes(const struct census *census, size_t block)
{
	size_t absent = census->block_pages - census->mapped[block].pages;
	size_t middle = block * census->block_pages + census->block_pages / 2;
	uint64_t flags;

	if (absent == 0 || census->mapped[block].shared ||
	    pread(census->flags, &flags, sizeof(flags), (off_t)(middle * sizeof(flags))) <= 0)
		return 0;
	return (flags & ANONYMOUS_TAIL) == ANONYMOUS_TAIL ? absent * census->page_bytes : 0;
}

static size_t
count_mappings(struct census *census, size_t *lazy)
{
	size_t bytes = 0;

	for (char *mapping = census->smaps, *last; (last = strstr(mapping, "\nVmFlags:")) != NULL;
	    mapping = strchrnul(last + 1, '\n')) {
		*last = '\0';
		size_t anonymous = field_bytes(mapping, "\nAnonymous:");
		size_t share = field_bytes(mapping, "\nPss:");
		size_t given_up = field_bytes(mapping, "\nLazyFree:");
		size_t start = strtoul(mapping, &mapping, 16);

		share = MIN(share, anonymous);
		bytes += share - MIN(share, given_up);
		*lazy += given_up;
		if (anonymous > field_bytes(mapping, "\nAnonHugePages:"))
			note_range(census, start, strtoul(mapping + 1, NULL, 16));
	}
	return bytes;
}

struct held
held_by(pid_t pid)
{
	/* Shared, so that a process which counts itself leaves this out. */
	struct census *census = mmap(NULL, sizeof(*census), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct held held = {};
	char status[64];

	if (census == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map room to count pages");
	snprintf(status, sizeof(status), "/proc/%d/status", pid);
	held.unseen = status_bytes(status, "VmPTE:");
	census->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	census->block_pages = census->page_bytes / sizeof(uint64_t);
	census->flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	census->blind = census->flags < 0;
	census->pagemap = census->blind ? -1 : open_of(pid, "pagemap");
	read_smaps(census, pid);
	held.bytes = count_mappings(census, &held.lazy);
	held.frames = !census->blind;
	for (size_t i = 0; held.frames && i < census->block_count; i++)
		held.unseen += hole_bytes(census, census->blocks[i]);
	held.bytes += held.unseen;
	if (census->flags >= 0) {
		close(census->flags);
		close(census->pagemap);
	}
	munmap(census, sizeof(*census));
	return held;
}
