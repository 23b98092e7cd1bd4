/*
 * table.c: text tables. Names go to the left and cells to the right.
 */
#include "table.h"

#include <stdio.h>
#include <sys/param.h>

#include "text.h"

/* Counts UTF-8 characters. */
static int
width_of(const char *text)
{
	int width = 0;

	for (; *text != '\0'; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void
table_set(json_t *table, const char *line, const char *column, const char *text)
{
	if (json_object_get(table, line) == NULL)
		json_object_set_new(table, line, json_object());
	json_object_set_new(json_object_get(table, line), column, must(json_string(text)));
}

/* With no cells, prints the headings. */
static void
print_line(const char *name, int name_width, json_t *cells, json_t *widths)
{
	int gap = name_width - width_of(name);
	const char *column;
	json_t *width;

	fputs(name, stdout);
	json_object_foreach (widths, column, width) {
		const char *text =
		    cells == NULL ? column : json_string_value(json_object_get(cells, column));

		gap += 3 + (int)json_integer_value(width);
		if (text != NULL) {
			printf("%*s%s", gap - width_of(text), "", text);
			gap = 0;
		}
	}
	putchar('\n');
}

void
table_print(json_t *table, const char *corner)
{
	json_t *widths = must(json_object()), *cells, *cell;
	int name_width = width_of(corner);
	const char *line, *column;

	json_object_foreach (table, line, cells) {
		name_width = MAX(name_width, width_of(line));
		json_object_foreach (cells, column, cell) {
			json_int_t width = MAX(width_of(column), width_of(json_string_value(cell)));

			if (width > json_integer_value(json_object_get(widths, column)))
				json_object_set_new(widths, column, json_integer(width));
		}
	}
	if (json_object_size(table) > 0) {
		print_line(corner, name_width, NULL, widths);
		json_object_foreach (table, line, cells)
			print_line(line, name_width, cells, widths);
		putchar('\n');
	}
	json_decref(widths);
	json_decref(table);
}
