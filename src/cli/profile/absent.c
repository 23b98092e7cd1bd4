/*
 * absent.c: `uma profile` in a build without libdw.
 */
#include <err.h>

#include "cli/command.h"

static int
profile_main(int, char **)
{
	errx(EXIT_UMA_FAILED,
	    "profile was not built; install pkg-config and libdw-dev, and build again");
}

const struct command profile_command = {
	.name = "profile",
	.arguments = "[OPTION...] PID | FILE",
	.help = "  Is not in this build, since it needs pkg-config and libdw-dev.\n",
	.main = profile_main,
};
