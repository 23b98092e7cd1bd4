/*
 * print.c: malloc_stats_print(). It has jemalloc's totals, under jemalloc's labels.
 */
#include <stdlib.h>
#include <string.h>

#include "compat/jemalloc/jemalloc.h"
#include "compat/libc/info.h"

static void
print_totals(FILE *stream, bool as_json)
{
	static const char *const names[] = { "stats.allocated", "stats.active", "stats.metadata",
		"stats.resident", "stats.mapped", "stats.retained" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *label = i == 0 && !as_json ? "Allocated" : strchr(names[i], '.') + 1;
		size_t bytes = 0;

		mallctl(names[i], &bytes, &(size_t){ sizeof(bytes) }, NULL, 0);
		(void)fprintf(stream, as_json ? "%s\"%s\": %zu" : "%s%s: %zu", i == 0 ? "" : ", ",
		    label, bytes);
	}
}

static void
print(FILE *stream, const char *options)
{
	const bool as_json = strchr(options, 'J') != NULL;
	const char *version = "";

	mallctl("epoch", NULL, NULL, &(uint64_t){ 1 }, sizeof(uint64_t));
	mallctl("version", &version, &(size_t){ sizeof(version) }, NULL, 0);
	(void)fputs(as_json ? "{\"jemalloc\": {" : "___ Begin jemalloc statistics ___\n", stream);
	if (strchr(options, 'g') == NULL)
		(void)fprintf(
		    stream, as_json ? "\"version\": \"%s\", " : "Version: \"%s\"\n", version);
	(void)fputs(as_json ? "\"stats\": {" : "", stream);
	print_totals(stream, as_json);
	(void)fputs(as_json ? "}}}\n" : "\n", stream);
	if (as_json)
		return;
	if (strchr(options, 'b') == NULL)
		info_print(stream);
	(void)fputs("--- End jemalloc statistics ---\n", stream);
}

void
malloc_stats_print(jemalloc_writer *write, void *arg, const char *options)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (stream == NULL)
		return;
	print(stream, options != NULL ? options : "");
	if (write == NULL && &malloc_message != NULL)
		write = malloc_message;
	if (fclose(stream) == 0 && text != NULL) {
		if (write != NULL)
			write(arg, text);
		else
			(void)fputs(text, stderr);
	}
	free(text);
}
