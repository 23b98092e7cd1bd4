/*
 * soak.c: a storm that lasts, in bursts that leave the processor mostly idle.
 *
 * Usage: soak SECONDS [BUSY-PERCENT]. Prints a line of CSV every ten seconds, and fails if the
 * resident set of the last third is well above that of the middle third.
 */
#include "support/test.h"

#include <inttypes.h>
#include <sys/times.h>
#include <uma/stats.h>
#include <unistd.h>

#include "storm.h"
#include "validate.h"

#define STEPS 500
#define LOG_INTERVAL_S 10
#define TOLERATED_GROWTH 1.1

struct usage {
	double wall_s, cpu_s;
};

static struct usage
usage_now(void)
{
	double tick_s = 1.0 / (double)sysconf(_SC_CLK_TCK);
	struct tms used;
	clock_t wall = times(&used);

	return (struct usage){ (double)wall * tick_s,
		(double)(used.tms_utime + used.tms_stime + used.tms_cutime + used.tms_cstime) *
		    tick_s };
}

static void
log_line(double elapsed_s, size_t rss)
{
	struct storm_counts counts = storm_counts();
	struct uma_heap_stats heap;

	uma_get_heap_stats(&heap);
	printf("%.0f,%.1f,%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
	       ",%" PRIu64 ",%" PRIu64 "\n",
	    elapsed_s, usage_now().cpu_s, rss / KIB, heap.in_use_bytes / KIB,
	    heap.metadata_bytes / KIB, heap.mapped_bytes / KIB, counts.operations, counts.forks,
	    counts.threads, counts.zones, counts.sleeps);
	fflush(stdout);
}

int
main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	double share = argc > 2 ? strtod(argv[2], NULL) / 100 : 1;
	double start_s = usage_now().wall_s, next_log_s = 0, rss_sums[3] = {}, bursts[3] = {};

	if (!(seconds > 0 && share > 0)) {
		fprintf(stderr, "usage: soak SECONDS [BUSY-PERCENT]\n");
		return 2;
	}
	struct random random = random_start();

	puts("seconds,cpu_seconds,rss_kib,in_use_kib,metadata_kib,mapped_kib,operations,forks,"
	     "threads,zones,sleeps");
	storm_start(&random, false);
	for (double elapsed_s; (elapsed_s = usage_now().wall_s - start_s) < seconds;) {
		size_t third = (size_t)(3 * elapsed_s / seconds);

		storm_burst(STEPS);
		size_t rss = rss_bytes();

		rss_sums[third] += (double)rss;
		bursts[third]++;
		if (elapsed_s >= next_log_s) {
			heap_validate();
			log_line(elapsed_s, rss);
			next_log_s += LOG_INTERVAL_S;
		}
		while (usage_now().cpu_s > share * (usage_now().wall_s - start_s))
			usleep(50000);
	}
	log_line(seconds, rss_bytes());
	storm_stop();
	for (size_t third = 0; third < 3; third++)
		printf("mean RSS in third %zu: %.0f KiB\n", third + 1,
		    rss_sums[third] / bursts[third] / (double)KIB);
	return rss_sums[2] / bursts[2] <= TOLERATED_GROWTH * rss_sums[1] / bursts[1] ? 0 : 1;
}
