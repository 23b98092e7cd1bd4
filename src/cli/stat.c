/*
 * stat.c: `uma stat`, which shows the statistics of some processes once, or again and again.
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
#include "prometheus.h"
#include "watch.h"

#define LEAST_INTERVAL_S 0.01
#define MOST_INTERVAL_S 86400.0
#define MOST_STRAY_INTERVAL_S 60.0

struct request {
	unsigned parts; /* A sum of enum uma_print. */
	bool json, prometheus;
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

static bool
is_last(const struct reading *reading)
{
	return reading->file != NULL && reading->file->header.is_final;
}

static size_t
count_last(const struct frame *frame)
{
	size_t count = 0;

	for (size_t i = 0; i < frame->count; i++)
		count += is_last(&frame->readings[i]);
	return count;
}

static void
print_source(const struct frame *frame)
{
	uint64_t age_s = 0;
	bool has_files = false;

	for (size_t i = 0; i < frame->count; i++) {
		has_files |= frame->readings[i].file != NULL;
		age_s = max_size(
		    age_s, excess(stats_unix_time_ms(), frame->readings[i].unix_time_ms) / 1000);
	}
	if (frame->sum != NULL && has_files)
		printf("sum of %zu processes; %zu had exited; the oldest file was written %" PRIu64
		       " s ago\n",
		    frame->count, count_last(frame), age_s);
	else if (frame->sum != NULL)
		printf("sum of %zu process%s\n", frame->count, frame->count == 1 ? "" : "es");
	else if (has_files)
		printf("written by process %" PRIu64 " %s%" PRIu64 " s ago\n", frame->readings->pid,
		    is_last(frame->readings) ? "as it exited " : "", age_s);
}

static void
show(const struct request *request, const struct frame *now, const struct frame *before)
{
	if (request->json) {
#ifdef HAVE_JANSSON
		json_print_frame(now, request->parts);
#else
		errx(EXIT_UMA_FAILED,
		    "this uma has no --json; build it with jansson (libjansson-dev)");
#endif
	} else if (request->prometheus) {
		prometheus_print(now, request->parts);
	} else if (request->interval_s != 0) {
		watch_draw(now, before, request->parts);
	} else if (!print_snapshot(now->snapshot, now->class_sizes, stdout,
		       request->parts | UMA_PRINT_SUMMARY)) {
		err(EXIT_UMA_FAILED, "cannot write to standard output");
	}
	if (!request->json && !request->prometheus)
		print_source(now);
}

static bool
has_news(const struct frame *now, const struct frame *before)
{
	bool differs = now->count != before->count || count_last(now) != count_last(before);

	for (size_t i = 0; i < now->count && !differs; i++)
		differs = now->readings[i].time_us != before->readings[i].time_us;
	return differs;
}

static int
look(const struct request *request, char **arguments, size_t count)
{
	const time_t whole_s = (time_t)request->interval_s;
	const struct timespec interval = { whole_s,
		(long)((request->interval_s - (double)whole_s) * 1e9) };
	struct frame shown, next;
	static struct group group;

	group_open(&group, arguments, count);
	if (!group_read(&group, &shown))
		return EXIT_FAILURE;
	show(request, &shown, NULL);
	while (
	    request->interval_s != 0 && count_last(&shown) < shown.count && fflush(stdout) == 0) {
		nanosleep(&interval, NULL);
		if (!group_read(&group, &next))
			break;
		if (has_news(&next, &shown))
			show(request, &next, &shown);
		frame_free(&shown);
		shown = next;
	}
	frame_free(&shown);
	return finish_output();
}

/* Why the request cannot be met, or NULL. */
static const char *
objection(const struct request *request, size_t targets)
{
	if (targets == 0)
		return "give one process id or file, or several to sum";
	if (request->prometheus &&
	    (request->json || request->interval_s != 0 || request->parts & UMA_PRINT_KEGS))
		return "--prometheus goes only with -z and -m";
	if (targets > 1 && request->parts & UMA_PRINT_KEGS)
		return "-v shows one process, since kegs and CPUs do not add up";
	if (request->interval_s != 0 && !request->json && request->parts != UMA_PRINT_ZONES &&
	    request->parts != UMA_PRINT_TYPES)
		return "--watch shows either zones or, with -m, types; add --json for more";
	return NULL;
}

/* As in `--watch 2 PID`, which would otherwise be a sum with process 2. */
static bool
looks_like_an_interval(const char *argument)
{
	struct target target;
	char *end;

	return strtod(argument, &end) <= MOST_STRAY_INTERVAL_S && end != argument &&
	    end[*end == 's'] == '\0' &&
	    !(target_is_pid(argument) && target_try_open(&target, argument));
}

static int
stat_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'j' },
		{ "prometheus", no_argument, NULL, 'p' },
		{ "types", no_argument, NULL, 'm' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "version", no_argument, NULL, 'V' },
		{ "watch", optional_argument, NULL, 'w' },
		{ "zones", no_argument, NULL, 'z' },
		{ NULL, 0, NULL, 0 },
	};
	struct request request = {};

	for (int option; (option = getopt_long(argc, argv, "hjmpvVw::z", options, NULL)) != -1;) {
		switch (option) {
		case 'h':
			return print_help();
		case 'j':
			request.json = true;
			break;
		case 'm':
			request.parts |= UMA_PRINT_TYPES;
			break;
		case 'p':
			request.prometheus = true;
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
		request.parts = UMA_PRINT_ZONES | (request.prometheus ? UMA_PRINT_TYPES : 0u);
	const size_t targets = (size_t)(argc - optind);
	const char *problem = objection(&request, targets);

	if (request.interval_s != 0 && targets > 1 && looks_like_an_interval(argv[optind]))
		problem = "give an interval as --watch=SECONDS";
	if (problem == NULL)
		return look(&request, argv + optind, targets);
	warnx("%s", problem);
	return suggest_help();
}

const struct command stat_command = {
	.name = "stat",
	.arguments = "[OPTION...] PID|FILE...",
	.help =
	    "  Shows the zones of a running process, or those in its stats_file, and where its\n"
	    "  memory is. Reading a process takes a debugger's rights, and does not stop it.\n"
	    "  Several are summed; a process that has no heap to read is left out, with a warning.\n"
	    "  -z, --zones          the table of vmstat -z; the default\n"
	    "  -m, --types          malloc types, as vmstat -m\n"
	    "  -v, --verbose        kegs, working sets and each CPU's buckets, as umastat\n"
	    "  -j, --json           one line of JSON, with FreeBSD's key names\n"
	    "  -p, --prometheus     Prometheus's text format, with series for each process\n"
	    "  -w, --watch[=SECS]   a live view with rates, largest first; every second by default\n"
	    "  The exit status is 1 if there is nothing that it can read, and 125 for bad usage.\n",
	.main = stat_main,
};
