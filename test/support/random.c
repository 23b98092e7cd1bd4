#include "test.h"

#include <inttypes.h>

struct random
random_start(void)
{
	const char *setting = getenv("UMA_TEST_SEED");
	uint64_t seed = setting == NULL ? 1 : strtoull(setting, NULL, 0);

	printf("UMA_TEST_SEED=%" PRIu64 "\n", seed);
	fflush(stdout);
	return (struct random){ seed };
}

struct random
random_split(struct random *parent)
{
	return (struct random){ random_next(parent) };
}

/* SplitMix64. */
uint64_t
random_next(struct random *random)
{
	uint64_t bits = random->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

size_t
random_below(struct random *random, size_t bound)
{
	return random_next(random) % bound;
}
