/*
 * index.h: finds the symbol and the DWARF function at an address. libdw's own searches go through
 * every entry each time, which takes minutes for a large program.
 */
#pragma once

#include <elfutils/libdwfl.h>

struct spans {
	struct span *items; /* By address. */
	size_t count;
};

/* Set only `module`. The rest is made as it is needed. */
struct index {
	Dwfl_Module *module;
	struct spans symbols, units;
	Dwarf_Addr bias; /* What loading added to DWARF's addresses. */
	bool is_made;
};

/* Each gives NULL if there is none. */
const char *index_symbol(struct index *index, Dwarf_Addr address);
Dwarf_Die *index_unit(struct index *index, Dwarf_Addr address);
Dwarf_Die *index_function(struct index *index, Dwarf_Addr address);
