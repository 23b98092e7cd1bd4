/*
 * Makes the known heap, and then does what each argument says.
 */
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/wait.h>
#include <uma/malloc.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "known.h"
#include "support/require.h"

int
main(int argc, char **argv)
{
	uma_zone_t zone = known_heap();

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "tick") == 0) {
			uma_clock_step(2000);
		} else if (strcmp(argv[i], "more") == 0) {
			uma_zalloc(zone, M_WAITOK);
		} else if (strcmp(argv[i], "grow") == 0) {
			for (size_t block = 0; block < 64; block++)
				REQUIRE(uma_malloc(1 << 20) != NULL);
		} else if (strcmp(argv[i], "fork") == 0) {
			/* The child does the rest, and the parent writes nothing more. */
			if (fork() != 0)
				_exit(wait(NULL) < 0);
		} else if (strcmp(argv[i], "run") == 0) {
			REQUIRE(system(argv[++i]) == 0);
		} else if (strcmp(argv[i], "info") == 0) {
			malloc_stats();
			REQUIRE(malloc_info(0, stdout) == 0);
		} else if (strcmp(argv[i], "close") == 0) {
			fclose(stderr);
		} else if (strcmp(argv[i], "reopen") == 0) {
			/* As a daemon might, it gives stderr's number to a file of its own. */
			for (int fd = STDERR_FILENO; fd < 1024; fd++)
				close(fd);
			REQUIRE(creat("data", 0600) == STDERR_FILENO);
		} else if (strcmp(argv[i], "say") == 0) {
			puts("buffered");
		} else if (strcmp(argv[i], "spin") == 0) {
			for (REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1);;)
				uma_mfree(uma_malloc(100));
		} else if (strcmp(argv[i], "die") == 0) {
			_exit(EXIT_SUCCESS);
		} else {
			REQUIRE(strcmp(argv[i], "wait") == 0 && write(STDOUT_FILENO, "\n", 1) == 1);
			pause();
		}
	}
	return 0;
}
