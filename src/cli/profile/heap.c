/*
 * heap.c: parses a profile's text. That of a process is printed here, from a copy of its sites.
 */
#include "heap.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "observe/profile/print.h"

#define DELETED " (deleted)"
#define LINE_SIZE 8192 /* Holds a stack, or a mapping with the longest path. */
/* Beyond any heap, and far enough from overflow for sums and differences. */
#define MOST_BYTES (INT64_C(1) << 62)

void *
with_room(void *array, size_t count, size_t member_bytes)
{
	if (count == 0 || is_power_of_two(count))
		array = reallocarray(array, max_size(2 * count, 1), member_bytes);
	if (array == NULL)
		err(EXIT_UMA_FAILED, NULL);
	return array;
}

static int
place_address(const void *key, const void *member)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct mapping *mapping = member;

	return (address >= mapping->end) - (address < mapping->start);
}

struct mapping *
heap_mapping_at(const struct heap *heap, uint64_t address)
{
	return heap->mapping_count == 0 ? NULL
					: bsearch(&address, heap->mappings, heap->mapping_count,
					      sizeof(*heap->mappings), place_address);
}

struct parser {
	struct heap heap;
	struct stack stack; /* The one whose comment has been read. */
	int64_t sums[FIGURES];
	unsigned version;
	bool in_maps, has_ended;
};

/* NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the ranges are checked. */
static bool
parse_stack(struct parser *parser, const char *line)
{
	struct stack *stack = &parser->stack;
	int64_t *figures = stack->figures;
	uint64_t address;
	int length = 0;

	(void)sscanf(line, "%" SCNd64 ": %" SCNd64 " [%" SCNd64 ": %" SCNd64 "] @%n",
	    &figures[LIVE_COUNT], &figures[LIVE_BYTES], &figures[TOTAL_COUNT],
	    &figures[TOTAL_BYTES], &length);
	if (length == 0 || stack->owner == NULL)
		return false;
	for (enum figure figure = 0; figure < FIGURES; figure++) {
		if (figure == LIVE_VARIANCE)
			figures[figure] = (int64_t)min_size(
			    (size_t)figures[figure], (size_t)(MOST_BYTES - parser->sums[figure]));
		if (figures[figure] < 0 || figures[figure] > MOST_BYTES - parser->sums[figure])
			return false;
		parser->sums[figure] += figures[figure];
	}
	for (line += length; sscanf(line, "%" SCNx64 "%n", &address, &length) == 1; line += length)
		APPEND(stack->addresses, stack->address_count, address);
	APPEND(parser->heap.stacks, parser->heap.stack_count, *stack);
	*stack = (struct stack){};
	return line[strspn(line, " ")] == '\0';
}

static bool
parse_mapping(struct heap *heap, const char *line)
{
	struct mapping mapping = {};
	int length = 0;

	(void)sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %n", &mapping.start,
	    &mapping.end, &mapping.offset, &length);
	if (length == 0)
		return false;
	/* The kernel may list a mapping twice if they change meanwhile. */
	if (heap->mapping_count != 0 && mapping.start < heap->mappings[heap->mapping_count - 1].end)
		return true;
	const size_t stem = excess(strlen(line + length), strlen(DELETED));

	mapping.path = format("%s", line + length);
	mapping.is_deleted = strcmp(mapping.path + stem, DELETED) == 0;
	if (mapping.is_deleted)
		mapping.path[stem] = '\0';
	APPEND(heap->mappings, heap->mapping_count, mapping);
	return true;
}

static void
parse_comment(struct parser *parser, const char *line)
{
	struct heap *heap = &parser->heap;
	struct mapping *mapping;
	uint64_t address;
	int length = 0, is_on;

	(void)sscanf(line, "#libuma %u", &parser->version);
	if (sscanf(line, "#sampled %" SCNu64 " %" SCNu64 " %d %" SCNu64, &heap->started_unix_ms,
		&heap->read_unix_ms, &is_on, &heap->dropped) == 4)
		heap->is_sampling = is_on != 0;
	if (sscanf(line, "#site %" SCNu64 " %n", (uint64_t *)&parser->stack.figures[LIVE_VARIANCE],
		&length) == 1) {
		free(parser->stack.owner);
		parser->stack.owner = format("%s", line + length);
	}
	if (sscanf(line, "#build-id %" SCNx64 " %n", &address, &length) == 1 &&
	    (mapping = heap_mapping_at(heap, address)) != NULL && mapping->build_id == NULL)
		mapping->build_id = format("%s", line + length);
	parser->has_ended = strcmp(line, PROFILE_END) == 0;
}
/* NOLINTEND(bugprone-unchecked-string-to-number-conversion) */

static bool
parse_line(struct parser *parser, const char *line)
{
	if (line[0] == '#')
		parse_comment(parser, line);
	else if (strcmp(line, PROFILE_MAPS) == 0)
		parser->in_maps = true;
	else
		return parser->in_maps ? parse_mapping(&parser->heap, line)
				       : parse_stack(parser, line);
	return true;
}

static struct heap
parse(FILE *text, const char *name)
{
	struct parser parser = {};
	char line[LINE_SIZE];
	bool is_good = true;

	if (fgets(line, sizeof(line), text) == NULL) {
		if (ferror(text))
			err(EXIT_FAILURE, "cannot read %s", name);
		errx(EXIT_FAILURE,
		    "%s is empty. A profile is written when its program calls exit() or returns "
		    "from main; for one that runs on, use 'uma profile PID'",
		    name);
	}
	const bool has_magic = strncmp(line, PROFILE_MAGIC, strlen(PROFILE_MAGIC)) == 0;

	while (
	    has_magic && is_good && !parser.has_ended && fgets(line, sizeof(line), text) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		is_good = parse_line(&parser, line) && parser.version == PROFILE_VERSION;
	}
	(void)fclose(text);
	free(parser.stack.owner);
	if (parser.version == 0)
		errx(EXIT_FAILURE, "%s is not a profile that libuma wrote", name);
	if (parser.version != PROFILE_VERSION)
		errx(EXIT_FAILURE, "%s is a profile of format %u; use a newer uma", name,
		    parser.version);
	if (!is_good || !parser.has_ended)
		errx(EXIT_FAILURE, "%s is damaged or cut short", name);
	return parser.heap;
}

/* Its sites are read after its chains, so that every site that they lead to is there. */
static struct sites *
copy_sites(const struct process *process, const struct sites *theirs, size_t *bytes)
{
	struct sites *sites = malloc(SITES_BYTES);

	if (sites == NULL)
		err(EXIT_UMA_FAILED, NULL);
	if (PROCESS_READ(process, sites, theirs) &&
	    PROCESS_READ(process, bytes, &theirs->used_bytes)) {
		*bytes = clamp_size(*bytes, sizeof(*sites), SITES_BYTES);
		if (process->remote.read(&process->remote, sites + 1, (uintptr_t)(theirs + 1),
			*bytes - sizeof(*sites)))
			return sites;
	}
	errx(EXIT_FAILURE, "%s has ended", process->name);
}

struct maps {
	char *thread, *text;
};

static bool
read_maps(const struct process *process, const char *thread, void *arg)
{
	struct maps *maps = arg;

	maps->text = process_read_file(process, thread, "maps");
	if (maps->text != NULL)
		maps->thread = format("%s", thread);
	return maps->text != NULL;
}

static struct heap
read_process(const struct process *process)
{
	struct heap_root root;
	struct profile state;
	struct maps maps;
	size_t bytes, text_bytes;
	char *text;

	if (remote_read_root(&process->remote, process->root_address, &root) != VERDICT_GOOD ||
	    !PROCESS_READ(process, &state, root.profile) ||
	    !process_find_thread(process, read_maps, &maps))
		errx(EXIT_FAILURE, "%s has ended, or has become another program", process->name);
	if (state.sites == NULL)
		errx(EXIT_FAILURE,
		    "%s is not sampling. Start that with\n\n    uma set %" PRIu64 " profile=on\n\n"
		    "and ask again once it has allocated for a while",
		    process->name, process->pid);
	struct sites *sites = copy_sites(process, state.sites, &bytes);
	FILE *stream = open_memstream(&text, &text_bytes);
	FILE *map_lines = fmemopen(maps.text, strlen(maps.text), "r");

	if (stream == NULL || map_lines == NULL)
		err(EXIT_UMA_FAILED, NULL);
	if (!profile_print_sites(stream, &state, sites, bytes, map_lines))
		errx(EXIT_FAILURE, "%s has a profile that is damaged", process->name);
	if (fputs(PROFILE_END "\n", stream) < 0 || fclose(stream) != 0 ||
	    (stream = fmemopen(text, text_bytes, "r")) == NULL)
		err(EXIT_UMA_FAILED, NULL);
	struct heap heap = parse(stream, process->name);

	heap.thread = maps.thread;
	heap.resident_bytes = remote_resident_bytes(&process->remote, &root);
	(void)fclose(map_lines);
	free(maps.text);
	free(text);
	free(sites);
	return heap;
}

struct heap
heap_read(const struct target *target)
{
	if (target->path == NULL)
		return read_process(&target->process);
	FILE *text = fopen(target->path, "re");

	if (text == NULL)
		err(EXIT_FAILURE, "%s is neither a process id nor a file that can be read",
		    target->name);
	return parse(text, target->name);
}

void
heap_merge(struct heap *heap, int (*compare)(const void *, const void *, void *), void *arg)
{
	struct stack *kept = heap->stacks;

	if (heap->stack_count == 0)
		return;
	qsort_r(heap->stacks, heap->stack_count, sizeof(*heap->stacks), compare, arg);
	for (const struct stack *stack = kept + 1; stack < heap->stacks + heap->stack_count;
	    stack++) {
		if (compare(kept, stack, arg) != 0) {
			*++kept = *stack;
			continue;
		}
		for (enum figure figure = 0; figure < FIGURES; figure++)
			kept->figures[figure] += stack->figures[figure];
		free(stack->owner);
		free(stack->addresses);
		free(stack->frames);
	}
	heap->stack_count = (size_t)(kept + 1 - heap->stacks);
}

static int
compare_addresses(const void *left, const void *right, void *)
{
	const struct stack *a = left, *b = right;
	int order = strcmp(a->owner, b->owner);

	if (order == 0)
		order =
		    (a->address_count > b->address_count) - (a->address_count < b->address_count);
	return order != 0 || a->address_count == 0
	    ? order
	    : memcmp(a->addresses, b->addresses, a->address_count * sizeof(*a->addresses));
}

void
heap_subtract(struct heap *heap, struct heap *earlier)
{
	for (size_t i = 0; i < earlier->stack_count; i++) {
		struct stack *stack = &earlier->stacks[i];

		for (enum figure figure = 0; figure < FIGURES; figure++)
			stack->figures[figure] *= -1;
		APPEND(heap->stacks, heap->stack_count, *stack);
	}
	earlier->stack_count = 0;
	heap->started_unix_ms = earlier->read_unix_ms;
	heap_merge(heap, compare_addresses, NULL);
}
