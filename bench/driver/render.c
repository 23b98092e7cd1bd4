/*
 * render.c: the suite's document as tables. Computes nothing.
 */
#include "render.h"

#include <string.h>

#include "document.h"
#include "settings.h"
#include "table.h"
#include "text.h"
#include "wording.h"

static const struct wording *
wording(void)
{
	return settings.markdown ? &markdown_wording : &terminal_wording;
}

static void
print_allocators(json_t *document)
{
	const json_t *machine = json_object_get(document, "machine");
	const char *name;
	json_t *allocator;

	printf("%s, %.0f CPUs, Linux %s; medians of %.0f runs at scale %g\n",
	    text_at(machine, "processor"), number_at(machine, "cpus"), text_at(machine, "kernel"),
	    number_at(document, "runs"), number_at(document, "scale"));
	json_object_foreach (json_object_get(document, "allocators"), name, allocator) {
		const char *version = text_at(allocator, "version");
		const char *conf = text_at(allocator, "conf");

		if (version != NULL)
			printf("%s%-12s %s%s%s\n", settings.markdown ? "- " : "  ", name, version,
			    conf != NULL ? " with " : "", conf != NULL ? conf : "");
	}
	printf(
	    "\n%s\nMemory rows and instruction counts are single runs.\n"
	    "Memory rows count page frames and tables in place of RSS, without lazy (MADV_FREE) pages.\n"
	    "A ratio is the other's median over libuma's. More is better.\n\n",
	    wording()->legend);
}

static void
add_line(json_t *table, json_t *row, json_t *allocators)
{
	const char *line = wording()->row(text_at(row, "name"), text_at(row, "unit"));
	const char *name, *other;
	json_t *results = json_object_get(row, "results"), *result, *ratio;

	json_object_foreach (results, name, result)
		table_set(table, line, wording()->allocator(name),
		    text_at(result, "error") != NULL ? "failed" : wording()->cell(name, result));
	/* Of the peers, only the best has a ratio. */
	json_object_foreach (results, name, result)
		json_object_foreach (json_object_get(result, "speedup"), other, ratio)
			if (strcmp(other, "best") == 0 ||
			    strcmp(text_at(json_object_get(allocators, other), "role"), "peer") !=
				0)
				wording()->add_ratio(table, line, name, other, result);
}

/* Rows share a table if they are of one group and have the same allocators, the floor aside. */
static const char *
table_key(json_t *row)
{
	const char *key = text_at(row, "group"), *name;
	json_t *result;

	json_object_foreach (json_object_get(row, "results"), name, result)
		if (strcmp(name, "floor") != 0)
			key = format("%s %s", key, name);
	return key;
}

static void
print_rows(json_t *document)
{
	json_t *table = must(json_object()), *row;
	const char *key = "", *group = "";
	size_t i;

	json_array_foreach (json_object_get(document, "rows"), i, row) {
		if (strcmp(key, table_key(row)) != 0) {
			table_print(table, group);
			table = must(json_object());
			key = table_key(row);
			group = text_at(row, "group");
		}
		add_line(table, row, json_object_get(document, "allocators"));
	}
	table_print(table, group);
}

static void
print_summary(json_t *summary)
{
	json_t *table = must(json_object()), *contenders, *peers, *mean;
	const char *group, *name, *peer;

	json_object_foreach (summary, group, contenders)
		json_object_foreach (contenders, name, peers)
			json_object_foreach (peers, peer, mean)
				wording()->add_mean(
				    table, group, name, peer, json_number_value(mean));
	table_print(table, "geometric means");
}

void
render_tables(json_t *document)
{
	if (json_array_size(json_object_get(document, "rows")) == 0)
		return;
	print_allocators(document);
	print_rows(document);
	print_summary(json_object_get(document, "summary"));
}
