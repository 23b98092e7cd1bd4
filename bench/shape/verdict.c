/*
 * verdict.c: compares each shape's results with glibc's, and prints the outcome.
 */
#include "verdict.h"

#include <math.h>
#include <string.h>

#include "driver/document.h"
#include "driver/table.h"
#include "driver/text.h"
#include "rows.h"

#define RULE_FACTOR 1.15
#define RULE_SLACK_MIB 32

static const char *const moments[] = { "peak", "rest" };
/* Of what was held over what the rule allows, so that 1 is the limit. */
static const double bands[] = { 0.25, 0.5, 0.75, 0.9, 1, 1.25, 2, 4, INFINITY };

double
verdict_allowed(double glibc_mib)
{
	return RULE_FACTOR * glibc_mib + RULE_SLACK_MIB;
}

static const char *
band_name(size_t band)
{
	return isinf(bands[band]) ? "more" : format("<=%g", bands[band]);
}

static void
weigh(json_t *document, const char *seed, const char *name, const char *moment, json_t *results)
{
	json_t *summary =
	    member_at(member_at(json_object_get(document, "summary"), name, json_object), moment,
		json_object);
	json_t *counts = member_at(summary, "held_over_allowed", json_object);
	json_t *worst = json_object_get(summary, "worst"), *result = json_object_get(results, name);
	double held = number_at(result, moment);
	double bar = number_at(json_object_get(results, BAR), moment);
	double allowed = verdict_allowed(bar);
	json_t *finding = must(json_pack("{ss ss ss sf sf sf sf}", "seed", seed, "allocator", name,
	    "moment", moment, "held", held, "lazy", number_at(result, format("%s_lazy", moment)),
	    BAR, bar, "excess", held - allowed));
	size_t band = 0;

	while (held > bands[band] * allowed)
		band++;
	json_object_set_new(counts, band_name(band),
	    json_integer((json_int_t)number_at(counts, band_name(band)) + 1));
	if (worst == NULL || held - allowed > number_at(worst, "excess"))
		json_object_set(summary, "worst", finding);
	if (held > allowed)
		json_array_append(json_object_get(document, "violations"), finding);
	json_decref(finding);
}

bool
verdict_reach(json_t *document)
{
	json_t *violations = member_at(document, "violations", json_array);
	json_t *failures = member_at(document, "failures", json_array), *results, *result;
	const char *seed, *name;
	bool frames = true;

	member_at(document, "summary", json_object);
	json_object_foreach (json_object_get(document, "shapes"), seed, results) {
		json_object_foreach (results, name, result) {
			frames &= !json_is_false(json_object_get(result, "frames"));
			if (text_at(result, "error") != NULL)
				json_array_append_new(failures,
				    json_sprintf("shape %s failed on %s: %s", seed, name,
					text_at(result, "error")));
			else if (strcmp(name, BAR) != 0 &&
			    text_at(json_object_get(results, BAR), "error") == NULL)
				for (size_t i = 0; i < COUNT_OF(moments); i++)
					weigh(document, seed, name, moments[i], results);
		}
	}
	json_object_set_new(document, "frames", json_boolean(frames));
	return json_array_size(violations) + json_array_size(failures) == 0;
}

static void
print_steps(const char *seed, json_t *results)
{
	json_t *table = must(json_object()), *result, *step;
	const char *name, *threads = "";
	size_t i;

	json_object_foreach (results, name, result) {
		if (json_object_get(result, "steps") == NULL)
			continue;
		threads = text_at(result, "threads");
		json_array_foreach (json_object_get(result, "steps"), i, step)
			table_set(table, format("%zu. %s", i + 1, text_at(step, "step")), name,
			    format("%.0f +%.0f ^%.0f", number_at(step, "held"),
				number_at(step, "lazy"), number_at(step, "peak")));
		table_set(table, "rest", name,
		    format("%.0f +%.0f ^%.0f", number_at(result, "rest"),
			number_at(result, "rest_lazy"), number_at(result, "peak")));
	}
	table_print(table, format("shape %s, %s (held +lazy ^peak so far)", seed, threads));
}

static void
print_violations(json_t *violations)
{
	static const char *const columns[] = { "held", "lazy", BAR, "excess" };
	json_t *table = must(json_object()), *each;
	size_t i;

	json_array_foreach (violations, i, each) {
		const char *line = format("shape %s on %s, %s", text_at(each, "seed"),
		    text_at(each, "allocator"), text_at(each, "moment"));

		for (size_t j = 0; j < COUNT_OF(columns); j++)
			table_set(
			    table, line, columns[j], format("%.0f", number_at(each, columns[j])));
		table_set(table, line, "ratio",
		    format_number(number_at(each, "held") / number_at(each, BAR)));
	}
	table_print(table, "breaks the rule");
}

static void
print_summary(json_t *summaries)
{
	json_t *table = must(json_object()), *of_allocator, *summary;
	const char *name, *moment;

	json_object_foreach (summaries, name, of_allocator) {
		json_object_foreach (of_allocator, moment, summary) {
			const json_t *counts = json_object_get(summary, "held_over_allowed");
			const json_t *worst = json_object_get(summary, "worst");
			const char *line = format("%s, %s", name, moment);

			for (size_t i = 0; i < COUNT_OF(bands); i++)
				table_set(table, line, band_name(i),
				    format("%.0f", number_at(counts, band_name(i))));
			table_set(table, line, "worst excess",
			    format("%+.0f (shape %s)", number_at(worst, "excess"),
				text_at(worst, "seed")));
		}
	}
	table_print(table, "shapes by held / allowed");
}

void
verdict_print(json_t *document)
{
	json_t *violations = json_object_get(document, "violations");
	json_t *failures = json_object_get(document, "failures"), *each;
	const char *seed;
	size_t i;

	printf("MiB of %s and page tables. The rule allows %g times glibc's, plus %d.\n\n",
	    json_is_true(json_object_get(document, "frames")) ? "page frames"
							      : "RSS only (frames need root)",
	    RULE_FACTOR, RULE_SLACK_MIB);
	json_object_foreach (json_object_get(document, "shapes"), seed, each)
		print_steps(seed, each);
	print_violations(violations);
	print_summary(json_object_get(document, "summary"));
	json_array_foreach (failures, i, each)
		puts(json_string_value(each));
	printf("Shapes: %zu. Violations: %zu. Failures: %zu.\n",
	    json_object_size(json_object_get(document, "shapes")), json_array_size(violations),
	    json_array_size(failures));
}
