/*
 * stat.c: `uma stat`, which shows a process's statistics once, or again and again.
 */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "command.h"
#include "json.h"
#include "observe/stats/file.h"
#include "observe/stats/print.h"
#include "watch.h"

#define LEAST_INTERVAL_S 0.01
#define MOST_INTERVAL_S 86400.0

struct request {
	unsigned parts; /* A sum of enum uma_print. */
	bool json;
	double interval_s; /* 0 to look once. */
};

static double
parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (!(seconds >= LEAST_INTERVAL_S && seconds <= MOST_INTERVAL_S) ||
	    end[*end == 's'] != '\0')
		errx(EXIT_UMA_FAILED, "--watch takes %g to %g seconds, not '%s'", LEAST_INTERVAL_S,
		    MOST_INTERVAL_S, text);
	return seconds;
}

static void
show(const struct request *request, const struct reading *now, const struct reading *before)
{
	if (request->json) {
#ifdef HAVE_JANSSON
		json_print_reading(now, request->parts);
#else
		errx(EXIT_UMA_FAILED,
		    "this uma has no --json; build it with jansson (libjansson-dev)");
#endif
	} else if (request->interval_s != 0) {
		watch_draw(now, before, request->parts);
	} else if (!print_snapshot(now->snapshot, now->class_sizes, stdout,
		       request->parts | UMA_PRINT_SUMMARY)) {
		err(EXIT_UMA_FAILED, "cannot write to standard output");
	}
	if (now->file != NULL && !request->json)
		printf("written by process %" PRIu64 " %s%" PRIu64 " s ago\n", now->pid,
		    now->file->header.is_final ? "as it exited " : "",
		    excess(stats_unix_time_ms(), now->unix_time_ms) / 1000);
}

static bool
is_last(const struct reading *reading)
{
	return reading->file != NULL && reading->file->header.is_final;
}

static int
look(const struct request *request, const char *argument)
{
	const time_t whole_s = (time_t)request->interval_s;
	const struct timespec interval = { whole_s,
		(long)((request->interval_s - (double)whole_s) * 1e9) };
	struct reading shown, next;
	static struct target target;

	target_open(&target, argument);
	if (!target_read(&target, &shown))
		errx(EXIT_FAILURE, "%s has ended, or has started another program", target.name);
	show(request, &shown, NULL);
	while (request->interval_s != 0 && !is_last(&shown) && fflush(stdout) == 0) {
		nanosleep(&interval, NULL);
		if (!target_read(&target, &next)) {
			warnx("%s has ended, or has started another program", target.name);
			break;
		}
		if (next.time_us != shown.time_us || is_last(&next))
			show(request, &next, &shown);
		reading_free(&shown);
		shown = next;
	}
	reading_free(&shown);
	return finish_output();
}

static int
stat_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'j' },
		{ "types", no_argument, NULL, 'm' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "version", no_argument, NULL, 'V' },
		{ "watch", optional_argument, NULL, 'w' },
		{ "zones", no_argument, NULL, 'z' },
		{ NULL, 0, NULL, 0 },
	};
	struct request request = {};

	for (int option; (option = getopt_long(argc, argv, "hjmvVw::z", options, NULL)) != -1;) {
		switch (option) {
		case 'h':
			return print_help();
		case 'j':
			request.json = true;
			break;
		case 'm':
			request.parts |= UMA_PRINT_TYPES;
			break;
		case 'v':
			request.parts |= UMA_PRINT_KEGS;
			break;
		case 'V':
			return print_version();
		case 'w':
			request.interval_s = optarg != NULL ? parse_interval(optarg) : 1;
			break;
		case 'z':
			request.parts |= UMA_PRINT_ZONES;
			break;
		default:
			return suggest_help();
		}
	}
	if (request.parts == 0)
		request.parts = UMA_PRINT_ZONES;
	if (request.interval_s != 0 && !request.json && request.parts != UMA_PRINT_ZONES &&
	    request.parts != UMA_PRINT_TYPES)
		warnx("--watch shows either zones or, with -m, types; add --json for more");
	else if (optind + 1 == argc)
		return look(&request, argv[optind]);
	else if (optind < argc && request.interval_s != 0)
		warnx("give one process id or file, and an interval as --watch=SECONDS");
	else
		warnx("give one process id or file");
	return suggest_help();
}

const struct command stat_command = {
	.name = "stat",
	.arguments = "[OPTION...] PID|FILE",
	.help =
	    "  Shows the zones of a running process, or those in its stats_file, and where its\n"
	    "  memory is. Reading a process takes a debugger's rights, and does not stop it.\n"
	    "  -z, --zones          the table of vmstat -z; the default\n"
	    "  -m, --types          malloc types, as vmstat -m\n"
	    "  -v, --verbose        kegs, working sets and each CPU's buckets, as umastat\n"
	    "  -j, --json           one line of JSON, with FreeBSD's key names\n"
	    "  -w, --watch[=SECS]   a live view with rates, largest first; every second by default\n"
	    "  The exit status is 1 if there is nothing that it can read, and 125 for bad usage.\n",
	.main = stat_main,
};
