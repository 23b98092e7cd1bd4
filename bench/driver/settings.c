/*
 * settings.c: the shared options and their defaults.
 */
#include "settings.h"

#include "rows.h"

struct settings settings = { .runs = 3, .scale = 1, .timeout_s = 60 };

const struct option_spec settings_options[] = {
	{ "peers", "A,B", "of glibc, jemalloc, mimalloc and tcmalloc, or none (all installed)",
	    .text = &settings.peers },
	{ "lib", "NAME=PATH", "add an allocator library as a peer", .list = &settings.libraries },
	{ "variant", "NAME=SETTINGS", "add libuma with these UMA_CONF settings",
	    .list = &settings.variants },
	{ "sweep", "KEY=A,B,C", "repeat for each value of a setting or an option",
	    .list = &settings.sweeps },
	{ "floor", NULL, "add an allocator that does next to nothing, as a limit",
	    .flag = &settings.floor },
	{ "runs", "N", "measurements for each median (3)", .count = &settings.runs,
	    .most = RUNS_MAX },
	{ "scale", "FACTOR", "multiply the length of each measurement (1)",
	    .number = &settings.scale, .most = SCALE_MAX },
	{ "timeout", "SECONDS", "give up on a process after this long (60)",
	    .number = &settings.timeout_s, .most = 86400 },
	{ "json", NULL, "print JSON instead of tables", .flag = &settings.json },
	{ "markdown", NULL, "print the tables as Markdown", .flag = &settings.markdown },
	{ "plot", "DIR", "draw SVG charts there, with gnuplot", .text = &settings.plot_directory,
	    .shapes_output = true },
	{ "verbose", NULL, "show each command, to run it by hand", .flag = &settings.verbose },
	{ "help", NULL, "print this", .flag = &settings.help },
	{ 0 },
};
