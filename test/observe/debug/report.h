/*
 * report.h: an assertion on what a child wrote to stderr.
 */
#ifndef DEBUG_REPORT_H
#define DEBUG_REPORT_H

#include <string.h>

#include "support/test.h"

/* The child ended with `status`, and said each of the texts, in this order. */
#define assert_said(child, status, ...) \
	assert_said_all(child, status, (const char *const[]){ __VA_ARGS__, NULL })

static inline void
assert_said_all(const struct child *child, int status, const char *const *texts)
{
	const char *rest = child->err;

	assert_child_ended(child, status, texts[0]);
	for (; *texts != NULL; texts++) {
		const char *found = strstr(rest, *texts);

		if (found == NULL)
			fail_msg("\"%s\" is missing or out of place in:\n%s", *texts, child->err);
		else
			rest = found;
	}
}

#endif
