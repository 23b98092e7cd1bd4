/*
 * remote.c: finds the root by its ELF note, and gives the collector a view through a `struct
 * remote`.
 */
#include "remote.h"

#include <elf.h>
#include <string.h>

#include "observe/stats/collect.h"
#include "pool/ledger.h"
#include "vcpu/vcpu.h"

#define MOST_SEGMENTS 64
#define MOST_NOTES 64
#define MOST_RETAKES 8

struct remote_view {
	struct view view;
	const struct remote *remote;
	size_t *reads;
};

#define READ(remote, to, address) (remote)->read(remote, to, address, sizeof(*(to)))

enum verdict
remote_judge_stamp(const struct stamp *stamp)
{
	if (memcmp(stamp->magic, STAMP_MAGIC, sizeof(stamp->magic)) != 0)
		return VERDICT_NOT_OURS;
	return memcmp(stamp, &own_root.stamp, sizeof(*stamp)) == 0 ? VERDICT_GOOD
								   : VERDICT_OTHER_BUILD;
}

static uint64_t
search_notes(const struct remote *remote, uint64_t start, const Elf64_Phdr *segment)
{
	const size_t align = segment->p_align == 8 ? 8 : 4;
	char name[sizeof(ROOT_NOTE_NAME)];
	uint64_t offset = 0, distance;
	Elf64_Nhdr note;

	for (unsigned i = 0;
	    i < MOST_NOTES && offset < segment->p_memsz && READ(remote, &note, start + offset);
	    i++) {
		uint64_t descriptor = round_up(offset + sizeof(note) + note.n_namesz, align);

		if (note.n_type == ROOT_NOTE_TYPE && note.n_namesz == sizeof(name) &&
		    READ(remote, &name, start + offset + sizeof(note)) &&
		    memcmp(name, ROOT_NOTE_NAME, sizeof(name)) == 0 &&
		    READ(remote, &distance, start + descriptor))
			return start + descriptor + distance;
		offset = round_up(descriptor + note.n_descsz, align);
	}
	return 0;
}

uint64_t
remote_find_root(const struct remote *remote, uint64_t base)
{
	Elf64_Phdr segments[MOST_SEGMENTS];
	uint64_t bias = base, root = 0;
	Elf64_Ehdr file;

	if (!READ(remote, &file, base) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
	    file.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	size_t count = min_size(file.e_phnum, MOST_SEGMENTS);

	if (!remote->read(remote, segments, base + file.e_phoff, count * sizeof(*segments)))
		return 0;
	/* Backwards, so that the first loaded segment has the last word. */
	for (size_t i = count; i-- > 0;) {
		if (segments[i].p_type == PT_LOAD)
			bias = base - (segments[i].p_vaddr - segments[i].p_offset);
	}
	for (size_t i = 0; i < count && root == 0; i++) {
		if (segments[i].p_type == PT_NOTE)
			root = search_notes(remote, bias + segments[i].p_vaddr, &segments[i]);
	}
	return root;
}

enum verdict
remote_read_root(const struct remote *remote, uint64_t address, struct heap_root *root)
{
	*root = (struct heap_root){};
	if (!READ(remote, &root->stamp, address))
		return VERDICT_NOT_OURS;
	if (remote_judge_stamp(&root->stamp) != VERDICT_GOOD)
		return remote_judge_stamp(&root->stamp);
	return READ(remote, root, address) && (uintptr_t)root->self == address ? VERDICT_GOOD
									       : VERDICT_NOT_OURS;
}

uint64_t
remote_resident_bytes(const struct remote *remote, const struct heap_root *root)
{
	uint64_t bytes;

	return READ(remote, &bytes,
		   (uintptr_t)root->ledger + offsetof(struct ledger, resident_bytes))
	    ? bytes
	    : 0;
}

/* Once the reads are spent everything is zero, which ends each of the collector's walks. */
static void
read_through(const struct view *view, void *to, const void *from, size_t bytes)
{
	const struct remote_view *self = (const struct remote_view *)view;

	if (++*self->reads > self->remote->most_reads ||
	    !self->remote->read(self->remote, to, (uintptr_t)from, bytes))
		memset(to, 0, bytes);
}

static unsigned
read_strips(const struct remote *remote, const struct heap_root *root)
{
	unsigned strips;

	return READ(remote, &strips, (uintptr_t)root->vcpus + offsetof(struct vcpus, strips))
	    ? strips
	    : 0;
}

enum verdict
remote_snapshot(
    const struct remote *remote, const struct heap_root *root, struct uma_snapshot **snapshot)
{
	size_t reads = 0;
	const struct remote_view self = { { read_through, root, false }, remote, &reads };

	/* Counts that move from a spare CPU to their zone meanwhile could be missed, or seen twice.
	 */
	for (unsigned retakes = 0;; retakes++) {
		unsigned strips = read_strips(remote, root);

		*snapshot = snapshot_take(&self.view);
		if (*snapshot == NULL)
			return VERDICT_NO_MEMORY;
		if (retakes == MOST_RETAKES || reads > remote->most_reads / 2 ||
		    (strips % 2 == 0 && strips == read_strips(remote, root)))
			break;
		snapshot_free(*snapshot);
	}
	if (reads <= remote->most_reads)
		return VERDICT_GOOD;
	snapshot_free(*snapshot);
	*snapshot = NULL;
	return VERDICT_DAMAGED;
}
