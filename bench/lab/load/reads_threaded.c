/*
 * reads_threaded.c: reader threads fill requests with pages, and one completion thread frees them.
 *
 * Each of `readers` reads `file_pages` of its own file, `rounds` times after one to warm up, in
 * requests of `request_pages`, of which `depth` may be in flight. With `copy=0` no data moves.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "common.h"
#include "load.h"
#include "pages.h"

struct reader {
	void **pages; /* `depth` requests. The two counters' releases hand them over. */
	_Alignas(2 * CACHE_LINE) atomic_size_t sent;
	_Alignas(2 * CACHE_LINE) atomic_size_t completed;
};

static struct reader *readers;
static size_t request_pages, file_requests, depth, rounds;
static bool copies;

static void **
request_at(const struct reader *reader, size_t number)
{
	return reader->pages + number % depth * request_pages;
}

/* The thread that is waited for may need this CPU. */
static void
await_completions(const struct reader *reader, size_t most_in_flight)
{
	while (reader->sent - reader->completed > most_in_flight)
		sched_yield();
}

static void
read_file(struct reader *reader, const char *file)
{
	for (size_t i = 0; i < file_requests; i++) {
		void **pages = request_at(reader, reader->sent);

		await_completions(reader, depth - 1);
		pages_get(pages, request_pages);
		for (size_t j = 0; copies && j < request_pages; j++, file += PAGE_BYTES)
			memcpy(pages[j], file, PAGE_BYTES);
		reader->sent++;
	}
}

static void
read_rounds(struct reader *reader, const char *file, size_t count)
{
	for (size_t round = 0; round < count; round++)
		read_file(reader, file);
	await_completions(reader, 0);
}

static void
run_reader(struct member *member)
{
	struct reader *reader = &readers[member->index];
	size_t file_bytes = copies ? file_requests * request_pages * PAGE_BYTES : 0;
	char *file = memset(scratch(file_bytes, 1), STAMP, file_bytes);

	pages_prime_cpu();
	read_rounds(reader, file, 1);
	stopwatch_start();
	read_rounds(reader, file, rounds);
	stopwatch_stop();
}

static void
run_completions(struct member *member)
{
	pages_prime_cpu();
	while (!team_finished()) {
		bool idle = true;

		for (struct reader *each = readers; each < readers + member->load->threads;
		     each++) {
			if (each->completed == each->sent)
				continue;
			pages_put(request_at(each, each->completed), request_pages);
			each->completed++;
			idle = false;
		}
		if (idle)
			sched_yield();
	}
}

LOAD("reads-threaded")
{
	const struct load team = { .threads = (unsigned int)parameter("readers"), .helpers = 1 };

	request_pages = parameter("request_pages");
	file_requests = parameter("file_pages") / request_pages;
	depth = parameter("depth");
	rounds = parameter("rounds");
	copies = parameter("copy") != 0;
	readers = scratch(team.threads, sizeof(*readers));
	for (unsigned int i = 0; i < team.threads; i++)
		readers[i].pages = scratch(depth * request_pages, sizeof(void *));
	pages_open(team.threads * depth * request_pages);
	team_run(&team, run_reader, run_completions);
	size_t round_pages = team.threads * file_requests * request_pages;

	report_real("GB/s", (double)(rounds * round_pages * PAGE_BYTES) / (double)stopwatch_ns());
	report_real("peak_RSS_MiB", (double)peak_rss_bytes() / MIB);
	pages_report((rounds + 1) * round_pages);
}
