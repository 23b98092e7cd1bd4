/*
 * without_membarrier PROGRAM [ARGUMENT...]: runs PROGRAM where membarrier is refused.
 */
#include "filter.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	if (argc < 2)
		errx(EXIT_FAILURE, "no program to run");
	refuse_membarrier();
	execvp(argv[1], argv + 1);
	err(EXIT_FAILURE, "cannot run '%s'", argv[1]);
}
