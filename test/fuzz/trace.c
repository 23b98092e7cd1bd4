/*
 * trace.c: any file is refused, or gives a plan that the player can follow safely.
 *
 * An input that starts as a trace does is taken as it is. Any other is sealed into blocks as
 * events, since chance would never get past a checksum.
 */
#include <err.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/text.h"
#include "fuzz.h"
#include "replay/plan.h"
#include "replay/planner.h"

#define MOST_ALLOCATIONS 16

static jmp_buf refused;
/* A refusal ends the real program, so the planner does not free these then. */
static void *allocations[MOST_ALLOCATIONS];

/* The runtime's, and declared only in its own headers. */
int __sanitizer_install_malloc_and_free_hooks(
    void (*on_malloc)(const volatile void *, size_t), void (*on_free)(const volatile void *));

static void
replace_allocation(const volatile void *old, void *fresh)
{
	size_t i = 0;

	while (i < MOST_ALLOCATIONS && allocations[i] != old)
		i++;
	if (i < MOST_ALLOCATIONS)
		allocations[i] = fresh;
}

static void
on_malloc(const volatile void *block, size_t size)
{
	(void)block, (void)size;
}

static void
on_free(const volatile void *block)
{
	replace_allocation(block, NULL);
}

void *
must(void *memory)
{
	EXPECT(memory != NULL);
	replace_allocation(NULL, memory);
	return memory;
}

/* The build renames this, so it is not libc's. */
void
errx(int status, const char *format, ...)
{
	EXPECT(status == EXIT_FAILURE && strstr(format, "offset") != NULL);
	longjmp(refused, 1);
}

static void
seal(FILE *trace, const uint8_t *events, size_t size)
{
	struct trace_header header = { .version = TRACE_VERSION };
	uint32_t checksum = header.checksum = trace_header_checksum(&header);

	memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	fwrite(&header, sizeof(header), 1, trace);
	for (size_t length; size > 0; events += length, size -= length) {
		struct trace_block block = {};

		length = size < sizeof(block.events) ? size : sizeof(block.events);
		checksum = trace_hash(checksum, events, length);
		block.seal = (uint64_t)checksum << 32 | length;
		memcpy(block.events, events, length);
		fwrite(&block, sizeof(block), 1, trace);
	}
}

static void
check_plan(FILE *plan)
{
	struct plan_header header;
	struct round round;
	struct step step;

	EXPECT(fseek(plan, 0, SEEK_SET) == 0 && fread(&header, sizeof(header), 1, plan) == 1);
	bool *filled = calloc(header.slots, sizeof(bool));

	for (; header.rounds > 0; header.rounds--) {
		uint32_t steps = 0;

		EXPECT(fread(&round, sizeof(round), 1, plan) == 1);
		EXPECT(round.turn_count <= ROUND_MAX_TURNS);
		for (uint32_t i = 0; i < round.turn_count; i++) {
			EXPECT(round.turns[i].thread < header.threads);
			steps += round.turns[i].steps;
		}
		EXPECT(steps == round.step_count && steps <= ROUND_MAX_STEPS);
		memset(filled, 0, header.slots);
		for (; steps > 0; steps--) {
			EXPECT(fread(&step, sizeof(step), 1, plan) == 1);
			EXPECT(
			    step.from < header.slots && step.to < header.slots && !filled[step.to]);
			EXPECT(step.place < round.step_count &&
			    (step.kind < TRACE_ZALLOC || step.zone < header.zones));
			filled[step.to] = step.to != 0;
		}
	}
	free(filled);
}

static FILE *
scratch_file(void)
{
	FILE *file = fdopen(memfd_create("scratch", MFD_CLOEXEC), "w+");

	EXPECT(file != NULL);
	return file;
}

static void
plan_trace(const char *path, FILE *plan)
{
	static struct reader reader;

	if (setjmp(refused) == 0) {
		reader_open(&reader, path);
		planner_run(&reader, plan);
		check_plan(plan);
	} else if (reader.ending == ENDING_UNKNOWN) {
		fclose(reader.file);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool hooked;
	FILE *trace = scratch_file(), *plan = scratch_file();
	char path[32];

	hooked = hooked || __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
	if (size > 0 && data[0] == TRACE_MAGIC[0])
		fwrite(data, 1, size, trace);
	else
		seal(trace, data, size);
	fflush(trace);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(trace));
	plan_trace(path, plan);
	for (size_t i = 0; i < MOST_ALLOCATIONS; i++)
		free(allocations[i]);
	fclose(trace);
	fclose(plan);
	return 0;
}
