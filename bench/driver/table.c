/*
 * table.c: text or Markdown tables. Names go to the left and cells to the right.
 */
#include "table.h"

#include <stdio.h>
#include <sys/param.h>

#include "document.h"
#include "settings.h"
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
	json_object_set_new(member_at(table, line, json_object), column, must(json_string(text)));
}

/* With no cells, the column's heading. */
static const char *
text_in(const json_t *cells, const char *column)
{
	return cells == NULL ? column : text_at(cells, column);
}

static void
print_aligned(const char *name, int name_width, json_t *cells, json_t *widths)
{
	int gap = name_width - width_of(name);
	const char *column;
	json_t *width;

	fputs(name, stdout);
	json_object_foreach (widths, column, width) {
		const char *text = text_in(cells, column);

		gap += 3 + (int)json_integer_value(width);
		if (text != NULL) {
			printf("%*s%s", gap - width_of(text), "", text);
			gap = 0;
		}
	}
	putchar('\n');
}

static void
print_markdown(const char *name, json_t *cells, json_t *widths)
{
	const char *column;
	json_t *width;

	printf("| %s |", name);
	json_object_foreach (widths, column, width)
		printf(" %s |", text_in(cells, column) != NULL ? text_in(cells, column) : "");
	if (cells == NULL) {
		fputs("\n|---|", stdout);
		json_object_foreach (widths, column, width)
			fputs("--:|", stdout);
	}
	putchar('\n');
}

static void
print_line(const char *name, int name_width, json_t *cells, json_t *widths)
{
	if (settings.markdown)
		print_markdown(name, cells, widths);
	else
		print_aligned(name, name_width, cells, widths);
}

static void
widen(json_t *widths, json_t *cells)
{
	const char *column;
	json_t *cell;

	json_object_foreach (cells, column, cell) {
		json_int_t width = MAX(width_of(column), width_of(json_string_value(cell)));

		if (width > json_integer_value(json_object_get(widths, column)))
			json_object_set_new(widths, column, json_integer(width));
	}
}

void
table_print(json_t *table, const char *corner)
{
	json_t *widths = must(json_object()), *cells, *fullest = NULL;
	int name_width = width_of(corner);
	const char *line;

	json_object_foreach (table, line, cells) {
		name_width = MAX(name_width, width_of(line));
		if (json_object_size(cells) > json_object_size(fullest))
			fullest = cells;
	}
	/* That line sets the order of the columns. */
	widen(widths, fullest);
	json_object_foreach (table, line, cells)
		widen(widths, cells);
	if (json_object_size(table) > 0) {
		print_line(corner, name_width, NULL, widths);
		json_object_foreach (table, line, cells)
			print_line(line, name_width, cells, widths);
		putchar('\n');
	}
	json_decref(widths);
	json_decref(table);
}
