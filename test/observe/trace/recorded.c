/*
 * recorded.c: `recorded CASE COUNT` makes calls that a test can count in its trace.
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorded.h"
#include "support/require.h"

static size_t count;
static const char *self;

static void
churn(size_t size, size_t times)
{
	for (size_t i = 0; i < times; i++)
		free(malloc(size));
}

static void
each_call(void)
{
	static volatile size_t too_much = PTRDIFF_MAX;
	char *plain = malloc(MARKED_SIZE), *zeroed = calloc(3, MARKED_SIZE);
	char *aligned = memalign(256, MARKED_SIZE);

	plain = realloc(plain, 1000 * MARKED_SIZE);
	REQUIRE(plain != NULL && realloc(plain, too_much) == NULL && malloc(too_much) == NULL);
	free(NULL);
	free(zeroed);
	free(plain);
	free(aligned);
}

static void
too_large_for_2_mib(void)
{
	churn(4 << 20, 1);
	free(realloc(malloc(MARKED_SIZE), 4 << 20));
}

static int channel[2];

static void *
produce(void *unused)
{
	for (size_t i = 0; i < count; i++) {
		void *block = realloc(malloc(MARKED_SIZE), 3 * MARKED_SIZE);

		REQUIRE(write(channel[1], &block, sizeof(block)) == sizeof(block));
	}
	return unused;
}

static void
hand_over(void)
{
	pthread_t threads[PRODUCERS];
	void *block;

	REQUIRE(pipe(channel) == 0);
	for (size_t i = 0; i < PRODUCERS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, produce, NULL) == 0);
	for (size_t i = 0; i < PRODUCERS * count; i++) {
		REQUIRE(read(channel[0], &block, sizeof(block)) == sizeof(block));
		free(block);
	}
	for (size_t i = 0; i < PRODUCERS; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void
sample(void)
{
	each_call();
	hand_over();
}

/* Prints the child's id. The child frees a block of its parent's, and becomes another program. */
static void
fork_and_exec(void)
{
	void *inherited = malloc(MARKED_SIZE);
	pid_t child = fork();
	int status;

	if (child == 0) {
		free(inherited);
		churn(MARKED_SIZE, 7);
		execl(self, self, "plain", "11", NULL);
		_exit(EXIT_FAILURE);
	}
	churn(MARKED_SIZE, count - 1);
	REQUIRE(wait(&status) == child && status == 0);
	printf("%d", child);
	free(inherited);
}

static void
plain(void)
{
	churn(MARKED_SIZE, count);
}

static void
killed(void)
{
	plain();
	raise(SIGKILL);
}

/* Its own file takes the lowest descriptor, and must get nothing that is meant for the trace. */
static void
like_a_daemon(void)
{
	struct stat status;

	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	REQUIRE(chdir("/") == 0 && fileno(tmpfile()) == 0);
	plain();
	REQUIRE(fstat(0, &status) == 0 && status.st_size == 0 && dup(0) == 1);
}

static void
out_of_space(void)
{
	REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 65536, 65536 }) == 0);
	plain();
}

/* Puts another file in the trace's place. */
static void
replaced(void)
{
	const char *path = getenv("UMA_RECORD");

	REQUIRE(path != NULL && unlink(path) == 0 && creat(path, 0600) >= 0);
	plain();
}

static void
print_growth(void)
{
	struct rusage before, after;

	churn(MARKED_SIZE, count / 4);
	getrusage(RUSAGE_SELF, &before);
	plain();
	getrusage(RUSAGE_SELF, &after);
	printf("%ld", after.ru_maxrss - before.ru_maxrss);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "each_call", each_call }, { "hand_over", hand_over }, { "sample", sample },
		{ "fork_and_exec", fork_and_exec }, { "plain", plain }, { "killed", killed },
		{ "like_a_daemon", like_a_daemon }, { "out_of_space", out_of_space },
		{ "too_large_for_2_mib", too_large_for_2_mib }, { "replaced", replaced },
		{ "print_growth", print_growth } };

	REQUIRE(argc == 3);
	self = argv[0];
	count = strtoul(argv[2], NULL, 10);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
