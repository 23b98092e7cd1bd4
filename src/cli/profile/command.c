/*
 * command.c: `uma profile`, which shows the stacks that hold a process's memory.
 */
#include "cli/command.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "show.h"
#include "symbols.h"

#define DEFAULT_TOP 10
#define TABLE_DEPTH 12
#define MOST_SECONDS 1e6

struct options {
	struct choice choice;
	size_t depth; /* 0 if it is not given. */
	double seconds;
	bool folds;
	const char *pprof;
};

static size_t
parse_count(const char *option, const char *text)
{
	char *end;
	const long long count = strtoll(text, &end, 10);

	if (count < 1 || *end != '\0')
		errx(EXIT_UMA_FAILED, "%s: '%s' is not a whole number from 1", option, text);
	return (size_t)count;
}

static double
parse_seconds(const char *text)
{
	char *end;
	const double seconds = strtod(text, &end);

	if (!(seconds > 0 && seconds <= MOST_SECONDS) ||
	    (*end != '\0' && strcasecmp(end, "s") != 0))
		errx(EXIT_UMA_FAILED, "--growth: '%s' is not a number of seconds up to %.0f", text,
		    MOST_SECONDS);
	return seconds;
}

static void
wait_for_growth(struct heap *heap, const struct target *target, double seconds)
{
	static struct heap earlier;
	struct timespec left = { (time_t)seconds,
		(long)((seconds - (double)(time_t)seconds) * 1e9) };

	earlier = *heap;
	while (nanosleep(&left, &left) != 0)
		continue;
	*heap = heap_read(target);
	heap_subtract(heap, &earlier);
}

static void
warn_of_gaps(const struct heap *heap, const struct target *target)
{
	if (!heap->is_sampling)
		warnx("%s has profile=off, so its latest allocations are missing", target->name);
	if (heap->dropped != 0)
		warnx("%s had no memory for %" PRIu64 " samples, so its figures are low",
		    target->name, heap->dropped);
}

/* Most stacks hold nothing, and naming them would take most of the time. */
static void
drop_empty_stacks(struct heap *heap, enum figure figure)
{
	size_t kept = 0;

	for (size_t i = 0; i < heap->stack_count; i++) {
		if (heap->stacks[i].figures[figure] != 0) {
			heap->stacks[kept++] = heap->stacks[i];
		} else {
			free(heap->stacks[i].owner);
			free(heap->stacks[i].addresses);
		}
	}
	heap->stack_count = kept;
}

static int
show(const char *argument, const struct options *options)
{
	/* They last until exit. */
	static struct target target;
	static struct heap heap;
	const bool is_table = !options->folds && options->pprof == NULL;
	const size_t depth = options->depth != 0 ? options->depth
	    : is_table                           ? TABLE_DEPTH
						 : SIZE_MAX;

	target_open(&target, argument);
	if (options->choice.is_growth && target.path != NULL)
		errx(EXIT_UMA_FAILED, "--growth needs a process id");
	heap = heap_read(&target);
	if (options->choice.is_growth)
		wait_for_growth(&heap, &target, options->seconds);
	warn_of_gaps(&heap, &target);
	if (options->pprof == NULL)
		drop_empty_stacks(&heap, options->choice.bytes);
	symbols_resolve(&heap, &target, depth);
	if (options->pprof != NULL)
		pprof_write(&heap, options->pprof, &options->choice);
	if (options->folds)
		show_folded(&heap, &options->choice);
	if (is_table)
		show_table(
		    &heap, target.path != NULL ? "The program" : target.name, &options->choice);
	return finish_output();
}

static int
profile_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "allocated", no_argument, NULL, 'a' },
		{ "depth", required_argument, NULL, 'd' },
		{ "folded", no_argument, NULL, 'f' },
		{ "growth", required_argument, NULL, 'g' },
		{ "help", no_argument, NULL, 'h' },
		{ "pprof", required_argument, NULL, 'p' },
		{ "top", required_argument, NULL, 'n' },
		{ "version", no_argument, NULL, 'V' },
		{ NULL, 0, NULL, 0 },
	};
	struct options options = { .choice = { LIVE_COUNT, LIVE_BYTES, DEFAULT_TOP, false } };

	for (int option; (option = getopt_long(argc, argv, "ad:fg:hn:p:V", known, NULL)) != -1;) {
		switch (option) {
		case 'a':
			options.choice.count = TOTAL_COUNT;
			options.choice.bytes = TOTAL_BYTES;
			break;
		case 'd':
			options.depth = parse_count("--depth", optarg);
			break;
		case 'f':
			options.folds = true;
			break;
		case 'g':
			options.seconds = parse_seconds(optarg);
			options.choice.is_growth = true;
			break;
		case 'h':
			return print_help();
		case 'n':
			options.choice.top = parse_count("--top", optarg);
			break;
		case 'p':
			options.pprof = optarg;
			break;
		case 'V':
			return print_version();
		default:
			return suggest_help();
		}
	}
	if (optind + 1 == argc)
		return show(argv[optind], &options);
	warnx("give one process id, or one file");
	return suggest_help();
}

const struct command profile_command = {
	.name = "profile",
	.arguments = "[OPTION...] PID | FILE",
	.help =
	    "  Prints the stacks that hold most of a process's memory, without stopping it.\n"
	    "  'uma set PID profile=on' starts the sampling; FILE is from 'uma run --profile'.\n"
	    "  -a, --allocated       count all that was allocated, freed or not\n"
	    "  -d, --depth N         merge stacks by their N innermost calls; 12 in the table\n"
	    "  -f, --folded          print 'outer;inner BYTES' lines, for a flame graph\n"
	    "  -g, --growth SECONDS  wait that long, and show only what has changed\n"
	    "  -n, --top N           print N stacks; default 10\n"
	    "  -p, --pprof FILE      write FILE in pprof's format\n",
	.main = profile_main,
};
