/*
 * main.c: runs one of the lab's loads in this process, and prints its figures as JSON.
 */
#include <ctype.h>
#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"
#include "driver/document.h"
#include "load.h"

extern const struct lab_load __start_loads[], __stop_loads[];

static char **arguments;
static json_t *figures;

static const char *
parameter_text(const char *name)
{
	size_t length = strlen(name);
	const char *text = NULL;

	for (char **each = arguments; *each != NULL; each++)
		if (strncmp(*each, name, length) == 0 && (*each)[length] == '=')
			text = *each + length + 1;
	if (text == NULL)
		errx(EXIT_FAILURE, "the load needs %s=VALUE; see uma-bench run --verbose", name);
	return text;
}

size_t
parameter(const char *name)
{
	const char *text = parameter_text(name);
	char *end;
	size_t value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end != '\0')
		errx(EXIT_FAILURE, "%s takes a whole number, not '%s'", name, text);
	return value;
}

unsigned int
parameter_choice(const char *name, const char *const *words)
{
	for (unsigned int i = 0; words[i] != NULL; i++)
		if (strcmp(words[i], parameter_text(name)) == 0)
			return i;
	errx(EXIT_FAILURE, "%s cannot be '%s'", name, parameter_text(name));
}

uint64_t
seed_for(size_t stream)
{
	return random_next(&(uint64_t){ (uint64_t)parameter("seed") << 32 | stream });
}

void
report_count(const char *name, uint64_t count)
{
	json_object_set_new(figures, name, json_integer((json_int_t)count));
}

void
report_real(const char *name, double value)
{
	if (json_object_set_new(figures, name, json_real(value)) != 0)
		errx(EXIT_FAILURE, "%s has no finite value; the run may be too short", name);
}

void
report_point(const char *name, double x, double y)
{
	json_array_append_new(member_at(figures, name, json_array), json_pack("[ff]", x, y));
}

void
raise_to(_Atomic uint64_t *greatest, uint64_t value)
{
	uint64_t seen = *greatest;

	while (value > seen && !atomic_compare_exchange_weak(greatest, &seen, value))
		;
}

struct uma_snapshot *
snapshot(void)
{
	struct uma_snapshot *taken = uma_snapshot_take();

	if (taken == NULL)
		fail("no memory for a snapshot");
	return taken;
}

uma_vcpu_t *
vcpus_create(size_t count)
{
	uma_vcpu_t *vcpus = scratch(count, sizeof(*vcpus));

	for (size_t i = 0; i < count; i++)
		if ((vcpus[i] = uma_vcpu_create(0)) == NULL)
			fail("no memory for a virtual CPU");
	return vcpus;
}

int
load_main(char **words)
{
	for (const struct lab_load *each = __start_loads; each < __stop_loads; each++) {
		if (words[0] != NULL && strcmp(each->name, words[0]) == 0) {
			arguments = words + 1;
			figures = json_object();
			each->run();
			return json_dumpf(figures, stdout, 0) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
		}
	}
	fail("usage: uma-bench " LOAD_COMMAND " LOAD NAME=VALUE...; see uma-bench run --verbose");
}
