/*
 * run.c: `uma run`, which becomes the program, with libuma as its malloc.
 *
 * No process stays behind, so signals, the process id and the exit status are the program's own,
 * as a container's entry point needs.
 */
#include "command.h"
#include "library.h"
#include "profiling.h"
#include "program.h"
#include "record.h"

#include "conf/conf.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum position {
	AT_FRONT,
	AT_BACK
};

/* Adds `entry` to the list in the environment variable `name`. */
static void
extend(const char *name, const char *entry, char separator, enum position position)
{
	const char *old = getenv(name);
	char *list;

	if (old == NULL || *old == '\0')
		list = format("%s", entry);
	else if (position == AT_FRONT)
		list = format("%s%c%s", entry, separator, old);
	else
		list = format("%s%c%s", old, separator, entry);
	if (setenv(name, list, 1) != 0)
		err(EXIT_UMA_FAILED, "cannot set %s", name);
	free(list);
}

static void
check_settings(const char *source, const char *settings)
{
	char error[UMA_CONF_ERROR_SIZE];

	if (settings != NULL && uma_conf_check(settings, error) != 0)
		errx(EXIT_UMA_FAILED, "%s: %s", source, error);
}

/* The loader splits its lists at these characters, expands these names, and has no quoting. */
static void
check_loader_can_take(const char *path)
{
	static const char *const special[] = { ":", "$ORIGIN", "$LIB", "$PLATFORM", "${", NULL };
	const char *found = strchr(path, ' ') != NULL && strchr(path, ';') != NULL ? ";" : NULL;

	for (const char *const *text = special; *text != NULL; text++) {
		if (strstr(path, *text) != NULL)
			found = *text;
	}
	if (found != NULL)
		errx(EXIT_UMA_FAILED, "cannot preload %s: the loader takes no path with '%s' in it",
		    path, found);
}

/* At the front, since the first library that defines malloc wins. */
static void
preload(char *path)
{
	const char *entry = path;

	check_loader_can_take(path);
	if (strchr(path, ' ') != NULL) {
		/* A space splits LD_PRELOAD, but not the path that a bare name is sought on. */
		char *slash = strrchr(path, '/');

		*slash = '\0';
		extend("LD_LIBRARY_PATH", path, ':', AT_BACK);
		entry = slash + 1;
	}
	extend("LD_PRELOAD", entry, ':', AT_FRONT);
}

/* Or else each program that starts in another directory would leave a file there. */
static void
anchor(const char *key, const char *path)
{
	char directory[PATH_MAX];

	if (path[0] == '\0' || path[0] == '/')
		return;
	/* These would split the setting, or stand for the process id. */
	if (getcwd(directory, sizeof(directory)) == NULL || strpbrk(directory, ",;\n") != NULL ||
	    strstr(directory, "%p") != NULL)
		errx(EXIT_UMA_FAILED,
		    "%s: a setting cannot name this directory; give an absolute path elsewhere",
		    key);
	char *setting = format("%s=%s/%s", key, directory, path);

	check_settings("with its directory", setting);
	extend("UMA_CONF", setting, ',', AT_BACK);
	free(setting);
}

static int
start(char **argv, const char *trace, const char *profile)
{
	char *library = library_find();
	struct conf settings = {};

	check_settings("UMA_CONF", getenv("UMA_CONF"));
	conf_parse(&settings, getenv("UMA_CONF"), CONF_STARTUP, NULL);
	anchor("stats_file", settings.stats_file);
	anchor("report_file", settings.report_file);
	preload(library);
	free(library);
	char *program = program_find(argv[0]);

	if (program != NULL) {
		/* Only now, or a mistyped name would cost the trace that is there. */
		if (trace != NULL)
			record_prepare(trace);
		if (profile != NULL)
			profiling_prepare(profile);
		/* Only a warning: a static launcher passes the library on to what it starts. */
		program_warn_unless_preloadable(program);
		free(program);
	}
	execvp(argv[0], argv);

	int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;

	warn("cannot run '%s'", argv[0]);
	return status;
}

static int
run_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "conf", required_argument, NULL, 'c' },
		{ "debug", no_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "profile", required_argument, NULL, 'p' },
		{ "record", required_argument, NULL, 'r' },
		{ "stats", no_argument, NULL, 's' },
		{ "version", no_argument, NULL, 'V' },
		{ NULL, 0, NULL, 0 },
	};
	const char *trace = NULL, *profile = NULL;

	for (int option; (option = getopt_long(argc, argv, "+c:dhp:r:sV", options, NULL)) != -1;) {
		switch (option) {
		case 'c':
			check_settings("--conf", optarg);
			extend("UMA_CONF", optarg, ',', AT_BACK);
			break;
		case 'd':
			extend("UMA_CONF", "debug=on", ',', AT_BACK);
			break;
		case 'h':
			return print_help();
		case 'p':
			extend("UMA_CONF", "profile=on", ',', AT_BACK);
			profile = optarg;
			break;
		case 'r':
			trace = optarg;
			break;
		case 's':
			extend("UMA_CONF", "stats_at_exit=on", ',', AT_BACK);
			break;
		case 'V':
			return print_version();
		default:
			return suggest_help();
		}
	}
	if (optind < argc)
		return start(argv + optind, trace, profile);
	warnx("no program to run");
	return suggest_help();
}

const struct command run_command = {
	.name = "run",
	.arguments = "[OPTION...] [--] PROGRAM [ARGUMENT...]",
	.help = "  Runs PROGRAM, and the programs it starts, with libuma as their malloc.\n"
		"  -c, --conf SETTINGS  add SETTINGS to those in UMA_CONF; may be repeated\n"
		"  -d, --debug          catch misuse of the heap; the same as --conf debug=on\n"
		"  -p, --profile FILE   sample its allocations, and write FILE at exit for uma\n"
		"                       profile; other processes write FILE.PID\n"
		"  -r, --record FILE    write its allocations to FILE, for uma-bench replay;\n"
		"                       those of other processes go to FILE.PID\n"
		"  -s, --stats          print statistics on stderr as each program exits\n"
		"  The exit status is PROGRAM's; or 125 if uma fails, 126 if PROGRAM cannot be\n"
		"  run, and 127 if it is not found.\n",
	.main = run_main,
};
