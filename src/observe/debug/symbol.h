/*
 * symbol.h: names the frames of a report.
 */
#pragma once

#include "base/base.h"

/* Prints the function, and the file and offset that addr2line takes. Does not use the heap. */
void symbol_print_frame(size_t number, uintptr_t return_address);
