/*
 * command.h: the subcommands of uma, and what they share.
 */
#pragma once

/* As env(1), so that they stand apart from a program's own statuses. */
enum exit_status {
	EXIT_UMA_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct command {
	const char *name;
	const char *arguments;
	const char *help;
	/* `argv[0]` is "uma", for getopt's messages. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct command run_command, stat_command, profile_command, set_command, trim_command;

/* Each returns the exit status. */
int finish_output(void);
int print_help(void);
int print_version(void);
int suggest_help(void);

/* For a command with only --help and --version. Returns the exit status, or -1 to go on. */
int parse_common_options(int argc, char **argv, const char *letters);

/* asprintf() that exits when memory has run out. */
char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
