/*
 * symbols.c: names come from the symbol tables; lines and inlined calls from DWARF.
 */
#include "symbols.h"

#include <dwarf.h>
#include <err.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "objects.h"

char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

/* What one return address stands for. */
struct place {
	uint64_t address;
	struct frame *frames;
	size_t count;
};

static bool
matches(const char *name, const char *const *patterns)
{
	while (*patterns != NULL && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns != NULL;
}

/* Linked statically or inlined, its code can be told only by name. */
static bool
is_allocators(const char *function)
{
	static const char *const names[] = { "uma_*", "uma::*", "alloc_batch_slow", "alloc_typed",
		"malloc", "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
		"memalign", "valloc", "pvalloc", "__libc_*alloc", "__libc_memalign", "[mrx]allocx",
		"operator new(*", "operator new\\[](*", NULL };

	return matches(function, names);
}

/* Without its version, or the suffix of a part that the compiler has split off. */
static char *
readable(const char *symbol)
{
	static const char *const suffixes[] = { "@", ".cold", ".constprop", ".isra", ".part",
		".lto_priv", ".llvm", ".localalias" };
	char *name = format("%s", symbol), *found;

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		if ((found = strstr(name, suffixes[i])) != NULL && found != name &&
		    found[-1] != '.')
			*found = '\0';
	}
	if (strncmp(name, "_Z", 2) == 0 &&
	    (found = __cxa_demangle(name, NULL, NULL, NULL)) != NULL) {
		free(name);
		name = found;
	}
	utf8_clean(name, UTF8_HIDE_CONTROLS);
	return name;
}

static void
add_frame(struct place *place, char *function, const char *file, int line)
{
	if (is_allocators(function)) {
		/* What was inlined into it goes too. */
		place->count = 0;
		free(function);
		return;
	}
	char *shown = format("%s", file != NULL ? file : "");

	utf8_clean(shown, UTF8_HIDE_CONTROLS);
	APPEND(place->frames, place->count, (struct frame){ function, shown, line, 0 });
}

static Dwarf_Word
number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
	return number;
}

static const char *
name_of(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	const char *name =
	    dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));

	name = name != NULL ? name : dwarf_diename(entry);
	return name != NULL ? name : "?";
}

struct source {
	const char *file;
	int line;
};

/* Adds the calls that were inlined below `scope`, innermost first, and moves `source` outwards. */
static void
add_inlined(struct place *place, Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Files *files,
    struct source *source)
{
	Dwarf_Die entry;
	int end = dwarf_child(scope, &entry);

	while (end == 0 && dwarf_haspc(&entry, address) <= 0)
		end = dwarf_siblingof(&entry, &entry);
	if (end != 0)
		return;
	add_inlined(place, &entry, address, files, source);
	if (dwarf_tag(&entry) != DW_TAG_inlined_subroutine)
		return;
	add_frame(place, readable(name_of(&entry)), source->file, source->line);
	source->file = dwarf_filesrc(files, number_of(&entry, DW_AT_call_file), NULL, NULL);
	source->line = (int)number_of(&entry, DW_AT_call_line);
}

static void
describe(struct place *place, struct object *object, uint64_t call)
{
	const char *symbol = index_symbol(&object->index, call);
	Dwarf_Die *unit = index_unit(&object->index, call);
	Dwarf_Die *function = index_function(&object->index, call);
	struct source source = {};
	Dwarf_Files *files;

	if (unit != NULL && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
		Dwarf_Line *line = dwarf_getsrc_die(unit, call - object->index.bias);

		source.file = dwarf_linesrc(line, NULL, NULL);
		dwarf_lineno(line, &source.line);
		if (function != NULL)
			add_inlined(place, function, call - object->index.bias, files, &source);
	}
	add_frame(place,
	    symbol != NULL ? readable(symbol)
			   : format("%s+%#" PRIx64, object->name, call - object->base),
	    source.file, source.line);
}

static int
compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static const struct place *
place_of(const struct heap *heap, const struct target *target, uint64_t address)
{
	static const char *const own_objects[] = { "libuma.so*", "libuma_malloc.so*", NULL };
	static void *known;
	struct place **found = tfind(&(struct place){ .address = address }, &known, compare_places);

	if (found != NULL)
		return *found;
	struct place *place = with_room(NULL, 0, sizeof(*place));
	/* A call may be the last instruction of its line, or of its function. */
	const uint64_t call = address - 1;
	const struct mapping *mapping = heap_mapping_at(heap, call);

	*place = (struct place){ .address = address };
	if (tsearch(place, &known, compare_places) == NULL)
		err(EXIT_UMA_FAILED, NULL);
	if (mapping == NULL)
		add_frame(place, format("[generated or unloaded code]"), NULL, 0);
	else if (!matches(basename(mapping->path), own_objects))
		describe(place, object_at(heap, target, call), call);
	return place;
}

static void
add_label(struct stack *stack, const char *text)
{
	struct place label = {};
	char *function = format("[%s]", text);

	utf8_clean(function, UTF8_HIDE_CONTROLS);
	APPEND(label.frames, label.count, (struct frame){ function, "", 0, 0 });
	APPEND(stack->frames, stack->depth, label.frames);
}

void
symbols_resolve(struct heap *heap, const struct target *target, size_t most_calls)
{
	for (size_t i = 0; i < heap->stack_count; i++) {
		struct stack *stack = &heap->stacks[i];

		if (stack->owner[0] != '\0')
			add_label(stack, stack->owner);
		for (size_t at = 0, calls = 0; at < stack->address_count && calls < most_calls;
		    at++) {
			const struct place *place = place_of(heap, target, stack->addresses[at]);

			calls += place->count != 0;
			for (size_t frame = 0; frame < place->count; frame++)
				APPEND(stack->frames, stack->depth, &place->frames[frame]);
		}
		if (stack->depth == 0)
			add_label(stack, "unknown");
	}
}
