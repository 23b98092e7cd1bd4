/*
 * main.c: a worker runs one row in this process, on whatever malloc it has, and prints the result.
 */
#include <err.h>
#include <sys/prctl.h>

#include "common.h"
#include "floor.h"
#include "worker.h"

extern const struct workload __start_workloads[], __stop_workloads[];

uint32_t size_choices[SIZE_CHOICES];

static void
choose_sizes(const struct load *load)
{
	size_t octaves = 0;

	while (load->size << octaves < load->max_size)
		octaves++;
	for (size_t i = 0; i < SIZE_CHOICES; i++) {
		size_t base = load->size << (i * octaves / SIZE_CHOICES);

		size_choices[i] = (uint32_t)(load->uniform
			? load->size + (load->max_size - load->size) * i / (SIZE_CHOICES - 1)
			: base + base * (i * octaves % SIZE_CHOICES) / SIZE_CHOICES);
	}
}

static size_t
scaled(size_t amount, double factor, size_t least)
{
	size_t result = (size_t)((double)amount * factor);

	if (amount <= least && factor <= 1)
		return amount;
	return result > least || amount == 0 ? result : least;
}

static struct load
scaled_load(struct load load)
{
	double shrink = worker_shrink();

	load.size = scaled(load.size, shrink, MIB);
	load.max_size = scaled(load.max_size, shrink, 2 * MIB);
	load.live = scaled(load.live, shrink, 1024);
	load.bytes = scaled(load.bytes, shrink, 64 * KIB);
	load.rounds = (unsigned int)scaled(load.rounds, worker_scale, 1);
	load.sleep_ms = (unsigned int)scaled(load.sleep_ms, worker_scale, 1);
	load.threads = load.threads == 0 ? 1 : load.threads;
	return load;
}

/* Starts over, so that the allocator meets the refusal from its first call. */
static void
refuse_huge_pages(char **argv)
{
	if (prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL) == 1)
		return;
	if (prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL) == 0)
		execv("/proc/self/exe", argv);
	err(EXIT_FAILURE, "cannot refuse huge pages");
}

int
main(int argc, char **argv)
{
	if (argc == 3)
		worker_scale = strtod(argv[2], NULL);
	if (argc < 2 || argc > 3 || !(worker_scale > 0 && worker_scale <= 2 * SCALE_MAX))
		fail("usage: worker ROW [SCALE]");
	const struct row *row = row_find(argv[1]);

	if (row == NULL || row->workload == NULL)
		errx(EXIT_FAILURE, "%s is not a worker's row; see uma-bench list", argv[1]);
	struct load load = scaled_load(row->load);

	if (load.no_huge_pages)
		refuse_huge_pages(argv);
	choose_sizes(&load);
#ifdef FLOOR_OPEN
	FLOOR_OPEN(&load);
#endif
	for (const struct workload *each = __start_workloads; each < __stop_workloads; each++) {
		if (strcmp(each->name, row->workload) == 0) {
			each->run(&load);
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "%s needs another worker; see uma-bench run --verbose", row->name);
}
