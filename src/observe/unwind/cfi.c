/*
 * cfi.c: reads .eh_frame, as far as compilers use it for the stack and frame pointers of x86-64.
 * Anything else, such as a signal's frame, ends the walk. Other processors keep frame pointers.
 *
 * libgcc's unwinder would do this afresh for each frame of each call, and may lock and allocate.
 */
#include "observe/unwind/cfi.h"

#include <string.h>
#include <sys/auxv.h>

#include "observe/unwind/object.h"
#include "os/os.h"

#ifdef __x86_64__
#define READS_TABLES HAS_OBJECTS
#else
#define READS_TABLES false
#endif

#define WORD ((int64_t)sizeof(void *))
#define SAVED_ROWS 4

enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_RETURN = 16,
	REGISTER_NONE = 255
};

enum {
	ENCODING_UDATA4 = 0x03,
	ENCODING_PCREL_SDATA4 = 0x1b,
	ENCODING_DATAREL_SDATA4 = 0x3b,
};

enum opcode {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_UNDEFINED = 0x07,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These hold an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND_MASK = 0x3f,
};

struct row {
	uint64_t base_register, base_offset;
	uint64_t fp_words;
};

struct machine {
	uintptr_t location, target;
	struct row row, saved[SAVED_ROWS];
	unsigned depth;
};

/* Little-endian, like the processor. */
static uint32_t
read_fixed(const uint8_t **at, size_t bytes)
{
	uint32_t value = 0;

	memcpy(&value, *at, bytes);
	*at += bytes;
	return value;
}

static uint64_t
read_leb(const uint8_t **at)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		value |= (uint64_t)(byte & 0x7f) << shift % 64;
		if (byte < 0x80)
			return value;
	}
}

static bool
execute(struct machine *machine, const uint8_t **at)
{
	struct row *row = &machine->row;
	unsigned byte = *(*at)++, operand = byte & CFA_OPERAND_MASK;
	uint64_t number;

	switch (byte < CFA_ADVANCE_LOC ? byte : byte - operand) {
	case CFA_NOP:
		return true;
	case CFA_ADVANCE_LOC:
		machine->location += operand;
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		machine->location += read_fixed(at, (size_t)1 << (byte - CFA_ADVANCE_LOC1));
		return true;
	case CFA_OFFSET:
		number = read_leb(at);
		if (operand == REGISTER_FP)
			row->fp_words = number;
		return operand != REGISTER_RETURN || number == 1;
	case CFA_RESTORE:
		if (operand == REGISTER_FP)
			row->fp_words = 0;
		return true;
	case CFA_UNDEFINED:
		return read_leb(at) != REGISTER_RETURN;
	case CFA_REMEMBER_STATE:
		if (machine->depth == SAVED_ROWS)
			return false;
		machine->saved[machine->depth++] = *row;
		return true;
	case CFA_RESTORE_STATE:
		if (machine->depth == 0)
			return false;
		*row = machine->saved[--machine->depth];
		return true;
	case CFA_DEF_CFA:
		row->base_register = read_leb(at);
		row->base_offset = read_leb(at);
		return true;
	case CFA_DEF_CFA_REGISTER:
		row->base_register = read_leb(at);
		return true;
	case CFA_DEF_CFA_OFFSET:
		row->base_offset = read_leb(at);
		return true;
	case CFA_GNU_ARGS_SIZE:
		read_leb(at);
		return true;
	default:
		return false;
	}
}

static bool
run(struct machine *machine, const uint8_t *at, const uint8_t *end)
{
	while (at < end && machine->location <= machine->target)
		if (!execute(machine, &at))
			return false;
	return true;
}

/* Runs a common entry, if it is of the kind that compilers write. */
static bool
run_common_entry(struct machine *machine, const uint8_t *at)
{
	static const uint8_t usual_factors[] = { 1, 0x80 - WORD, REGISTER_RETURN };
	uint32_t length = read_fixed(&at, 4);
	const uint8_t *end = at + length;
	const char *augmentation = (const char *)at + 5;
	size_t letters = strlen(augmentation);

	at += 5 + letters + 1;
	if (augmentation[0] != 'z' || augmentation[letters - 1] != 'R' ||
	    memcmp(at, usual_factors, sizeof(usual_factors)) != 0)
		return false;
	at += sizeof(usual_factors);
	uint64_t data_bytes = read_leb(&at);

	at += data_bytes;
	return at[-1] == ENCODING_PCREL_SDATA4 && run(machine, at, end);
}

/* The entry of the last function that starts at `address` or before it, or NULL. */
static const uint8_t *
find_entry(const uint8_t *index, uintptr_t address)
{
	static const uint8_t usual_header[] = { 1, ENCODING_PCREL_SDATA4, ENCODING_UDATA4,
		ENCODING_DATAREL_SDATA4 };
	const struct {
		uint8_t header[4];
		int32_t section;
		uint32_t count;
		struct {
			int32_t start, entry;
		} functions[];
	} *table = (const void *)index;

	if (index == NULL || memcmp(index, usual_header, sizeof(usual_header)) != 0)
		return NULL;
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((uintptr_t)(index + table->functions[middle].start) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? index + table->functions[low - 1].entry : NULL;
}

static bool
run_entry(struct machine *machine, const uint8_t *entry)
{
	const uint8_t *at = entry;
	const uint8_t *end = entry + 4 + read_fixed(&at, 4);
	const uint8_t *common = entry + 4 - read_fixed(&at, 4);

	machine->location = (uintptr_t)(entry + 8 + (int32_t)read_fixed(&at, 4));
	if (machine->target - machine->location >= read_fixed(&at, 4))
		return false;
	uint64_t data_bytes = read_leb(&at);

	return run_common_entry(machine, common) && run(machine, at + data_bytes, end);
}

/* dlclose() unmaps a library before it forgets it, and other code may be there by now. */
static bool
is_mapped(const uint8_t *index)
{
	struct object program;

	return (object_find(getauxval(AT_ENTRY), &program) && index == program.unwind_index) ||
	    os_is_readable((uintptr_t)index);
}

struct step
cfi_step(uintptr_t return_address)
{
	/* A call that never returns may be the last instruction of its function. */
	struct machine machine = { .target = return_address - 1,
		.row.base_register = REGISTER_NONE };
	const struct row *row = &machine.row;
	const uint8_t *entry = NULL;
	struct object object;

	if (!READS_TABLES)
		return STEP_BY_FRAME_POINTER;
	if (object_find(machine.target, &object) && is_mapped(object.unwind_index))
		entry = find_entry(object.unwind_index, machine.target);
	if (entry == NULL || !run_entry(&machine, entry) ||
	    (row->base_register != REGISTER_SP && row->base_register != REGISTER_FP) ||
	    row->base_offset / WORD > UINT16_MAX || row->fp_words > UINT8_MAX)
		return (struct step){};
	return (struct step){ (uint16_t)(row->base_offset / WORD), (uint8_t)row->fp_words,
		row->base_register == REGISTER_FP };
}
