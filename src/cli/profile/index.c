/*
 * index.c: sorted tables of address ranges.
 */
#include "index.h"

#include <stdlib.h>

#include "heap.h"

struct span {
	Dwarf_Addr start, end;
	bool is_local; /* Of several names for one function, an exported one is the best known. */
	const char *symbol;
	Dwarf_Die entry;
	struct spans *functions; /* Of a unit, whose spans share them. */
};

static int
compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
				    : b->is_local - a->is_local;
}

static void
sort(struct spans *spans)
{
	if (spans->count != 0)
		qsort(spans->items, spans->count, sizeof(*spans->items), compare_spans);
}

/* The last that starts at `address` or before it, if it reaches that far. */
static struct span *
find(const struct spans *spans, Dwarf_Addr address)
{
	size_t low = 0;

	for (size_t high = spans->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && address < spans->items[low - 1].end ? &spans->items[low - 1] : NULL;
}

/* The linker leaves code that it has dropped at address 0. */
static void
add_ranges(struct spans *spans, Dwarf_Die *entry, struct spans *functions)
{
	struct span span = { .entry = *entry, .functions = functions };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &span.start, &span.end)) > 0;) {
		if (span.start != 0 && span.start < span.end)
			APPEND(spans->items, spans->count, span);
	}
}

static void
make(struct index *index)
{
	Dwarf_Die *unit = NULL;

	if (index->is_made || index->module == NULL)
		return;
	index->is_made = true;
	for (int i = dwfl_module_getsymtab(index->module); i-- > 0;) {
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name =
		    dwfl_module_getsym_info(index->module, i, &symbol, &start, NULL, NULL, NULL);

		if (name != NULL && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
			APPEND(index->symbols.items, index->symbols.count,
			    (struct span){ start, start + symbol.st_size,
				GELF_ST_BIND(symbol.st_info) == STB_LOCAL, .symbol = name });
	}
	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): they last until exit. */
	while ((unit = dwfl_module_nextcu(index->module, unit, &index->bias)) != NULL) {
		struct spans *functions = with_room(NULL, 0, sizeof(*functions));

		*functions = (struct spans){};
		add_ranges(&index->units, unit, functions);
	}
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	sort(&index->symbols);
	sort(&index->units);
}

const char *
index_symbol(struct index *index, Dwarf_Addr address)
{
	make(index);
	const struct span *span = find(&index->symbols, address);

	return span != NULL ? span->symbol : NULL;
}

static struct span *
unit_at(struct index *index, Dwarf_Addr address)
{
	make(index);
	return find(&index->units, address - index->bias);
}

Dwarf_Die *
index_unit(struct index *index, Dwarf_Addr address)
{
	struct span *unit = unit_at(index, address);

	return unit != NULL ? &unit->entry : NULL;
}

static int
add_function(Dwarf_Die *function, void *spans)
{
	add_ranges(spans, function, NULL);
	return DWARF_CB_OK;
}

Dwarf_Die *
index_function(struct index *index, Dwarf_Addr address)
{
	struct span *unit = unit_at(index, address);

	if (unit == NULL)
		return NULL;
	if (unit->functions->count == 0) {
		dwarf_getfuncs(&unit->entry, add_function, unit->functions, 0);
		sort(unit->functions);
	}
	struct span *function = find(unit->functions, address - index->bias);

	return function != NULL ? &function->entry : NULL;
}
