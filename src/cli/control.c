/*
 * control.c: `uma set` and `uma trim`, which change a running process from outside.
 */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "conf/conf.h"
#include "observe/stats/text.h"
#include "order.h"

/* Returns the exit status, or -1 to go on with the arguments from `optind`. */
static int
parse_options(int argc, char **argv)
{
	const int status = parse_common_options(argc, argv, "hV");

	if (status >= 0)
		return status;
	if (optind < argc && target_is_pid(argv[optind]))
		return -1;
	warnx("give a process id first");
	return suggest_help();
}

/* All zeroes if the process has gone. */
static struct uma_heap_stats
heap_of(const struct target *target)
{
	struct reading reading;

	if (!target_read(target, &reading))
		return (struct uma_heap_stats){};
	const struct uma_heap_stats heap = reading.snapshot->heap;

	reading_free(&reading);
	return heap;
}

/* A field was given if it ends up the same in records that began different. */
static void
warn_of_effects(const struct target *target, const char *settings)
{
	static const struct conf zeroes;
	struct conf low = {}, high, ones;

	memset(&ones, 1, sizeof(ones));
	high = ones;
	conf_parse(&low, settings, CONF_PROCESS, NULL);
	conf_parse(&high, settings, CONF_PROCESS, NULL);
	/* NOLINTBEGIN(bugprone-suspicious-memory-comparison): the parser leaves padding alone. */
	if (memcmp(&low.policy, &zeroes.policy, sizeof(low.policy)) != 0 ||
	    memcmp(&high.policy, &ones.policy, sizeof(high.policy)) != 0)
		warnx("a zone's policy keys reach only zones that are created from now on");
	/* NOLINTEND(bugprone-suspicious-memory-comparison) */
	const uint64_t in_use = low.memory_limit != 0 ? heap_of(target).in_use_bytes : 0;

	if (in_use > low.memory_limit)
		warnx("%s has %s in use, so its heap cannot grow; memory_limit=0 lifts the limit",
		    target->name, text_scaled(in_use, 1024, 4).chars);
}

/* A word without a key goes on the one before, as in `keep_free=512 MiB`. */
static char *
join_settings(char **words)
{
	char *settings = format("%s", *words);

	while (*++words != NULL) {
		const bool is_new = strchr(*words + (**words != '\0'), '=') != NULL ||
		    (words[1] != NULL && words[1][0] == '=');
		char *longer = format("%s%s%s", settings, is_new ? "," : " ", *words);

		free(settings);
		settings = longer;
	}
	return settings;
}

static int
set_main(int argc, char **argv)
{
	const int status = parse_options(argc, argv);
	char error[UMA_CONF_ERROR_SIZE];
	static struct target target;

	if (status >= 0)
		return status;
	char *settings =
	    join_settings(optind + 1 < argc ? argv + optind + 1 : (char *[]){ "", NULL });

	if (!conf_parse(&(struct conf){}, settings, CONF_PROCESS, error)) {
		utf8_clean(error, UTF8_HIDE_CONTROLS);
		errx(EXIT_UMA_FAILED, "%s", error);
	}
	if (strchr(settings, '=') == NULL)
		errx(EXIT_UMA_FAILED, "give settings after the process id, as KEY=VALUE");
	if (strlen(settings) >= ORDER_TEXT_SIZE)
		errx(EXIT_UMA_FAILED, "one command takes up to %d bytes of settings",
		    ORDER_TEXT_SIZE - 1);
	target_open(&target, argv[optind]);
	if (order_give(&target, ORDER_SET, settings, settings))
		printf("%s: applied %s\n", target.name, settings);
	warn_of_effects(&target, settings);
	free(settings);
	return finish_output();
}

static int
trim_main(int argc, char **argv)
{
	const int status = parse_options(argc, argv);
	static struct target target;

	if (status >= 0)
		return status;
	if (optind + 1 != argc) {
		warnx("give one process id");
		return suggest_help();
	}
	target_open(&target, argv[optind]);
	const struct uma_heap_stats before = heap_of(&target);

	if (order_give(&target, ORDER_TRIM, "", "the trim"))
		printf("%s: applied the trim; the resident heap went from %s to %s\n", target.name,
		    text_scaled(before.resident_bytes, 1024, 4).chars,
		    text_scaled(heap_of(&target).resident_bytes, 1024, 4).chars);
	return finish_output();
}

const struct command set_command = {
	.name = "set",
	.arguments = "PID KEY=VALUE...",
	.help =
	    "  Changes settings of a running process, which takes a debugger's rights. It says\n"
	    "  whether they were applied, or wait for the process's next call to the allocator;\n"
	    "  either way the exit status is 0. It is 125 for a bad key or value.\n",
	.main = set_main,
};

const struct command trim_command = {
	.name = "trim",
	.arguments = "PID",
	.help = "  Has a running process give its free memory back, in the same way.\n",
	.main = trim_main,
};
