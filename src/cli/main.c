/*
 * main.c: picks the subcommand, and prints the help.
 */
#include "command.h"

#include <uma/conf.h>

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = { &run_command, &stat_command, &profile_command,
	&set_command, &trim_command, NULL };

char *
format(const char *pattern, ...)
{
	va_list args;
	char *text;

	va_start(args, pattern);
	if (vasprintf(&text, pattern, args) < 0)
		err(EXIT_UMA_FAILED, NULL);
	va_end(args);
	return text;
}

int
finish_output(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	warn("cannot write to standard output");
	return EXIT_UMA_FAILED;
}

int
print_help(void)
{
	const struct uma_conf_key *key;

	puts("Usage: uma COMMAND [ARGUMENT...]\n"
	     "       uma --help | --version");
	for (const struct command *const *command = commands; *command != NULL; command++)
		printf(
		    "\numa %s %s\n%s", (*command)->name, (*command)->arguments, (*command)->help);
	puts("\nSettings, for --conf and UMA_CONF, as \"key=value,key=value\":");
	for (size_t i = 0; (key = uma_conf_key_at(i)) != NULL; i++)
		printf("  %s: %s%s\n      %s\n", key->name, key->valid,
		    key->startup_only ? " (at start-up only)" : "", key->help);
	return finish_output();
}

int
print_version(void)
{
	printf("uma %s\n", uma_version());
	return finish_output();
}

int
suggest_help(void)
{
	fputs("Try 'uma --help'.\n", stderr);
	return EXIT_UMA_FAILED;
}

int
parse_common_options(int argc, char **argv, const char *letters)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ NULL, 0, NULL, 0 },
	};

	switch (getopt_long(argc, argv, letters, options, NULL)) {
	case -1:
		return -1;
	case 'h':
		return print_help();
	case 'V':
		return print_version();
	default:
		return suggest_help();
	}
}

static int
dispatch(int argc, char **argv)
{
	for (const struct command *const *command = commands; *command != NULL; command++) {
		if (strcmp(argv[0], (*command)->name) == 0) {
			argv[0] = program_invocation_short_name;
			optind = 0; /* Makes getopt start afresh. */
			return (*command)->main(argc, argv);
		}
	}
	warnx("unknown command '%s'", argv[0]);
	return suggest_help();
}

int
main(int argc, char **argv)
{
	argv[0] = program_invocation_short_name;
	const int status = parse_common_options(argc, argv, "+hV");

	if (status >= 0)
		return status;
	if (optind < argc)
		return dispatch(argc - optind, argv + optind);
	warnx("no command given");
	return suggest_help();
}
