/*
 * reading.c: makes, divides and words readings.
 */
#include "reading.h"

#include <math.h>

#include "document.h"
#include "stats.h"
#include "text.h"

static json_t *
pack(struct range range)
{
	if (!isfinite(range.median + range.least + range.most))
		return json_null();
	return must(json_pack(
	    "{sf sf sf}", "median", range.median, "least", range.least, "most", range.most));
}

json_t *
reading_of(const json_t *numbers)
{
	if (json_array_size(numbers) == 0)
		return json_null();
	return pack((struct range){
	    stats_median(numbers), stats_quantile(numbers, 0), stats_quantile(numbers, 1) });
}

struct range
reading_range(const json_t *reading)
{
	double value = json_is_number(reading) ? json_number_value(reading) : NAN;

	if (!json_is_object(reading))
		return (struct range){ value, value, value };
	return (struct range){ number_at(reading, "median"), number_at(reading, "least"),
		number_at(reading, "most") };
}

json_t *
reading_ratio(const json_t *over, const json_t *under)
{
	struct range a = reading_range(over), b = reading_range(under);

	return pack((struct range){ a.median / b.median, a.least / b.most, a.most / b.least });
}

static const char *
value_text(double value)
{
	return value == floor(value) ? format("%.0f", value) : format_number(value);
}

const char *
reading_text(const json_t *reading)
{
	struct range range = reading_range(reading);

	if (isnan(range.median))
		return "failed";
	if (range.least == range.most)
		return value_text(range.median);
	return format("%s (%s-%s)", value_text(range.median), value_text(range.least),
	    value_text(range.most));
}
