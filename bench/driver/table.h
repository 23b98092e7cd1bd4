/*
 * table.h: tables whose columns appear as cells name them. --markdown sets their form.
 */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include <jansson.h>

/* A table is a JSON object of lines, each an object of cells. It starts as json_object(). */
void table_set(json_t *table, const char *line, const char *column, const char *text);
/* Prints the table, unless it is empty, with `corner` above the lines' names, and frees it. */
void table_print(json_t *table, const char *corner);

#endif
