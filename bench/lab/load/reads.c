/*
 * reads.c: `readers` fill requests with pages, and one more CPU completes them and frees the pages.
 *
 * Each reader asks for `pages`, after a fifth as many to warm up, in requests of `request_pages`,
 * of which `depth` may be in flight. A page is `reader_ns` of other work for its reader, and
 * `completer_ns` for the CPU that frees it.
 */
#include <stdatomic.h>
#include <sys/param.h>

#include "load.h"
#include "machine.h"
#include "pages.h"

#define STEP_PAGES 16

struct reader {
	void **ring; /* `depth` requests. The two counters of pages hand them over. */
	alignas(2 * CACHE_LINE) atomic_size_t filled;
	alignas(2 * CACHE_LINE) atomic_size_t freed;
};

static struct reader *readers;
static size_t reader_count, request_pages, ring_pages, reader_ns, completer_ns;
static size_t end_pages;

static size_t
request_start(size_t page)
{
	return page - page % request_pages;
}

static size_t
step_from(size_t page)
{
	return MIN(STEP_PAGES, request_pages - page % request_pages);
}

static bool
fill_some(struct reader *reader)
{
	size_t next = reader->filled, count = step_from(next);

	if (next == end_pages)
		return false;
	if (next - request_start(reader->freed) >= ring_pages) {
		machine_idle();
		return true;
	}
	pages_get(reader->ring + next % ring_pages, count);
	machine_called(count);
	machine_work(count * reader_ns);
	reader->filled = next + count;
	return true;
}

/* It finishes one request before it turns to the next reader's. */
static bool
complete_some(void)
{
	static size_t turn;
	bool unfinished = false;

	for (size_t tried = 0; tried < reader_count; tried++, turn++) {
		struct reader *reader = &readers[turn % reader_count];
		size_t next = reader->freed, count = step_from(next);

		unfinished |= next != end_pages;
		if (next == request_start(reader->filled))
			continue;
		pages_put(reader->ring + next % ring_pages, count);
		machine_called(count);
		machine_work(count * completer_ns);
		reader->freed = next + count;
		turn += (next + count) % request_pages == 0;
		return true;
	}
	machine_idle();
	return unfinished;
}

static bool
step(size_t cpu)
{
	return cpu < reader_count ? fill_some(&readers[cpu]) : complete_some();
}

LOAD("reads")
{
	reader_count = parameter("readers");
	request_pages = parameter("request_pages");
	ring_pages = parameter("depth") * request_pages;
	reader_ns = parameter("reader_ns");
	completer_ns = parameter("completer_ns");
	const size_t pages = roundup(parameter("pages"), request_pages);

	machine_open(reader_count + 1);
	readers = scratch(reader_count, sizeof(*readers));
	for (size_t i = 0; i < reader_count; i++)
		readers[i].ring = scratch(ring_pages, sizeof(void *));
	pages_open(reader_count * ring_pages);
	for (size_t i = 0; i <= reader_count; i++) {
		machine_bind(i);
		pages_prime_cpu();
	}
	end_pages = roundup(pages / 5, request_pages);
	machine_run(step);
	machine_forget();
	pages_start_counting();
	end_pages += pages;
	machine_run(step);
	report_real(
	    "GB/s", (double)(reader_count * pages * PAGE_BYTES) / (double)machine_elapsed_ns());
	pages_report(reader_count * pages);
	machine_report();
}
