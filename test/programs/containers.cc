// containers threads: threads build maps, which other threads read and destroy.
// containers forks:   children do the same, forked while their parent's threads are at it.
#include "support/child.h"

#include <atomic>
#include <future>
#include <map>
#include <random>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace
{

using Index = std::map<std::size_t, std::vector<std::string>>;

constexpr unsigned int thread_count = 4;

Index
build(unsigned int seed, unsigned int steps)
{
	std::mt19937 random(seed);
	Index index;

	for (unsigned int step = 0; step < steps; step++) {
		std::size_t key = random() % 1000,
			    length = random() % (step % 500 == 0 ? 500000 : 200);

		if (random() % 8 == 0)
			index.erase(key);
		else
			index[key].emplace_back(length, static_cast<char>('a' + step % 26));
	}
	return index;
}

std::size_t
digest(std::future<Index> built)
{
	std::size_t sum = 0;

	for (const auto &[key, texts] : built.get()) {
		for (const std::string &text : texts)
			sum = sum * 31 + key + std::hash<std::string>{}(text);
	}
	return sum;
}

std::size_t
run_pipelines(unsigned int seed, unsigned int steps)
{
	std::vector<std::future<std::size_t>> digests(thread_count);
	std::size_t sum = 0;

	for (auto &result : digests)
		result = std::async(std::launch::async, digest,
		    std::async(std::launch::async, build, seed++, steps));
	for (auto &result : digests)
		sum = sum * 31 + result.get();
	return sum;
}

void
fork_under_load()
{
	std::atomic<bool> done{ false };
	[[maybe_unused]] auto load = std::async(std::launch::async, [&done] {
		for (std::size_t first = run_pipelines(0, 2000); !done;)
			REQUIRE(run_pipelines(0, 2000) == first);
	});

	for (unsigned int round = 0; round < 40; round++) {
		pid_t pid = fork();
		int status;

		if (pid == 0) {
			alarm(CHILD_TIMEOUT_S);
			dprintf(STDOUT_FILENO, "%zx\n", run_pipelines(round, 1000));
			_exit(EXIT_SUCCESS);
		}
		REQUIRE(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
	}
	done = true;
}

} // namespace

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (std::string(argv[1]) == "forks") {
		fork_under_load();
		return 0;
	}
	for (unsigned int round = 0; round < 10; round++)
		printf("%zx\n", run_pipelines(round * thread_count, 20000));
}
