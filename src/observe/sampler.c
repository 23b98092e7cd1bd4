/*
 * sampler.c: trials for what takes the slow path, and countdowns for what does not.
 *
 * A countdown is a class's count of allocations on one CPU, shifted so that it turns negative at
 * the next trial that succeeds. Its length is geometric, and so it may be drawn afresh at any time
 * that is chosen without looking at what is left of it.
 */
#include "observe/sampler.h"

#include "cache/cache.h"
#include "observe/profile/sites.h"

#define SIGN (UINT64_C(1) << 63)
#define SECOND_US 1000000u
/* Behind the classes' caches, so that it comes and goes with them. */
#define SAMPLER_SLOT (CLASS_FIRST_SLOT + CLASS_COUNT)

/* Of one size on one CPU. A size that is allocated too fast leaves the others their rate. */
struct pace {
	uint32_t odds; /* Of the trials in its countdown; 0 if it has none. */
	uint32_t since_ms;
	uint16_t halvings;
	uint16_t overdrafts; /* Its samples beyond profile_pace. */
};

/* One CPU's. Only its thread uses it. */
struct sampler {
	unsigned epoch;
	uint64_t paid_until_us; /* When its samples so far will be within profile_pace. */
	struct pace classes[CLASS_COUNT];
	struct pace doublings[64]; /* For large blocks, and zones' items. */
};

static_assert(SAMPLER_SLOT * SLOT_BYTES + sizeof(struct sampler) <= SLOT_FIRST_BUCKET * SLOT_BYTES,
    "it fits before the bucket zones");

static struct {
	_Atomic unsigned epoch;        /* Counts changes of the next two. */
	_Atomic size_t check_odds;     /* 0 is never. */
	_Atomic size_t interval_bytes; /* Likewise. */
} rates;

static inline uint64_t
next_random(void)
{
	static THREAD_LOCAL uint64_t state;
	static _Atomic uint64_t threads;

	if (unlikely(state == 0))
		state =
		    scramble(scramble(conf.sample_seed != 0 ? conf.sample_seed
							    : clock_real_ms() + (uintptr_t)&state) +
			tally(&threads, 1));
	return scramble(state++);
}

/* After a success at odds of `passed`, another that brings them to `odds`. */
static inline bool
passes_too(uint64_t passed, uint64_t odds)
{
	return odds <= passed || (uint64_t)((unsigned __int128)next_random() * odds >> 64) < passed;
}

/* ln((1 + x) / (1 - x)), to five digits for x up to a third. The library needs no libm. */
static double
log_of_ratio(double x)
{
	const double y = x * x;

	return 2 * x * (1 + y * (1. / 3 + y * (1. / 5 + y * (1. / 7 + y * (1. / 9)))));
}

/* The number of the first trial to succeed. */
static uint64_t
geometric(uint32_t odds)
{
	const double ln2 = 0.6931471805599453;
	const uint64_t random = next_random() | 1;
	const unsigned zeroes = 63 - floor_log2(random);
	const double fraction = (double)(int64_t)(random << zeroes >> 1) * 0x1p-63;
	const double exponential = zeroes * ln2 + log_of_ratio((1 - fraction) / (1 + fraction));

	return odds == 1 ? 1 : 1 + (uint64_t)(exponential / log_of_ratio(1 / (2. * odds - 1)));
}

/* A distance of 0 is none. The shift is stored first, for readers that have no lock. */
static void
count_down_locked(struct cache *cache, uint64_t distance)
{
	const uint64_t allocs = stack_allocs(cache);

	if (distance != 0)
		SET_FAST(cache, limited_ceil, SIGN + allocs + distance);
	atomic_signal_fence(memory_order_seq_cst);
	SET_FAST(cache, allocs, distance != 0 ? SIGN - distance : allocs);
	atomic_signal_fence(memory_order_seq_cst);
	if (distance == 0)
		SET_FAST(cache, limited_ceil, 0);
}

/* Each class then brings its next allocation here, and gets its countdown from that. */
static COLD void
restart(struct uma_vcpu *vcpu, struct sampler *sampler)
{
	const unsigned epoch = atomic_load(&rates.epoch);
	const bool samples = peek(&rates.check_odds) > 1 || peek(&rates.interval_bytes) != 0;

	*sampler = (struct sampler){ .epoch = epoch };
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	for (unsigned i = 0; i < CLASS_COUNT; i++)
		count_down_locked(cache_of(vcpu, CLASS_FIRST_SLOT + i), samples);
	lock_release(&vcpu->lock);
}

/* NULL for a thread with no CPU. */
static inline struct sampler *
sampler_of(struct uma_vcpu *vcpu)
{
	if (unlikely(vcpu == NULL || vcpu == &vcpu_placeholder))
		return NULL;
	struct sampler *sampler = vcpu_slot(vcpu, SAMPLER_SLOT);

	if (unlikely(sampler->epoch != peek(&rates.epoch)))
		restart(vcpu, sampler);
	return sampler;
}

void
sampler_keep_up(void)
{
	sampler_of(thread_vcpu());
}

bool
sampler_configure(size_t check_odds, bool profiles)
{
	const size_t interval_bytes = profiles ? max_size(conf.profile_interval, 1) : 0;

	if (check_odds == peek(&rates.check_odds) && interval_bytes == peek(&rates.interval_bytes))
		return false;
	poke(&rates.check_odds, check_odds);
	poke(&rates.interval_bytes, interval_bytes);
	atomic_fetch_add(&rates.epoch, 1);
	return true;
}

static bool
is_class(const struct uma_zone *zone)
{
	return zone->slot < SLOT_FIRST_BUCKET;
}

void
sampler_alert_cpus(void)
{
	caches_purge(&(struct sweep){ .filter = is_class, .domain = UMA_ANYDOMAIN });
	/* The caller may be inside malloc, and about to open a cache again. */
	sampler_of(thread_bound());
}

/* Returns whether its rate has risen. */
static inline bool
recover(struct pace *pace)
{
	if (likely(pace->halvings == 0))
		return false;
	const uint32_t steps = ((uint32_t)clock_real_ms() - pace->since_ms) / SAMPLE_RECOVERY_MS;

	pace->halvings = (uint16_t)excess(pace->halvings, steps);
	pace->since_ms += steps * SAMPLE_RECOVERY_MS;
	return steps != 0;
}

static void
pay_for_sample(struct sampler *sampler, struct pace *pace)
{
	const size_t per_second = conf.profile_pace;
	const uint64_t now_ms = clock_real_ms(), now_us = now_ms * 1000;

	if (per_second == 0)
		return;
	sampler->paid_until_us =
	    clamp_size(sampler->paid_until_us, now_us, now_us + SAMPLE_BURST_US) +
	    SECOND_US / per_second;
	if (sampler->paid_until_us > now_us + SAMPLE_BURST_US &&
	    ++pace->overdrafts % SAMPLES_PER_HALVING == 0) {
		pace->halvings++;
		pace->since_ms = (uint32_t)now_ms;
	}
}

/* 0 while the profiler is off. */
static inline uint32_t
profile_odds(const struct pace *pace, size_t size)
{
	const size_t interval_bytes = peek(&rates.interval_bytes);

	return interval_bytes == 0 ? 0
				   : policy_sample_odds(size, interval_bytes,
					 pace != NULL ? pace->halvings : 0, peek(&profile.live));
}

/* For an allocation that has passed a trial at those odds. */
static inline uint32_t
draw_profile(struct sampler *sampler, struct pace *pace, size_t size, uint32_t passed)
{
	const uint32_t odds = profile_odds(pace, size);

	if (likely(odds == 0 || !passes_too(passed, odds)))
		return 0;
	if (sampler != NULL)
		pay_for_sample(sampler, pace);
	return odds > passed ? odds : passed;
}

static inline bool
draw_check(uint32_t passed)
{
	const size_t odds = peek(&rates.check_odds);

	return odds != 0 && passes_too(passed, odds);
}

uint32_t
sampler_draw_item(size_t size)
{
	const size_t interval_bytes = peek(&rates.interval_bytes);

	if (interval_bytes == 0)
		return 0;
	/* Most small ones go at a trial that needs no clock and no division. */
	const uint32_t passed = 1u << excess(floor_log2(interval_bytes), floor_log2(size) + 1);

	if (passed > 1 && likely(next_random() % passed != 0))
		return 0;
	struct sampler *sampler = sampler_of(vcpu_current());
	struct pace *pace = sampler != NULL ? &sampler->doublings[floor_log2(size)] : NULL;

	if (pace != NULL)
		recover(pace);
	return draw_profile(sampler, pace, size, passed);
}

struct draw
sampler_draw_block(const struct block_request *request)
{
	const size_t size = max_size(request->size, 1);
	const size_t padded = max_size(size, round_up(size, max_size(request->align, 1)));
	struct uma_vcpu *vcpu = thread_vcpu();
	struct sampler *sampler = sampler_of(vcpu);

	if (sampler == NULL || padded > conf.zone_max ||
	    !stack_is_shifted(cache_of(vcpu, CLASS_FIRST_SLOT + class_of(padded))))
		return (struct draw){ sampler_draw_item(padded), draw_check(1), CLASS_COUNT, 0 };
	const uint8_t index = (uint8_t)class_of(padded);
	const uint64_t count_after = cache_of(vcpu, CLASS_FIRST_SLOT + index)->fast.allocs + 1;
	struct pace *pace = &sampler->classes[index];
	const bool has_recovered = recover(pace);

	if (likely(count_after < SIGN))
		return (struct draw){ 0, false, index, has_recovered ? 0 : count_after };
	const uint32_t passed = pace->odds != 0 ? pace->odds : 1;

	return (struct draw){ draw_profile(sampler, pace, class_size(index), passed),
		draw_check(passed), index, 0 };
}

/* One countdown serves both kinds of sample, at the shorter odds. */
static NOINLINE void
draw_countdown(struct uma_vcpu *vcpu, struct sampler *sampler, unsigned index)
{
	struct pace *pace = &sampler->classes[index];
	const size_t check_odds = peek(&rates.check_odds);

	pace->odds = profile_odds(pace, class_size(index));
	if (check_odds != 0 && (pace->odds == 0 || check_odds < pace->odds))
		pace->odds = (uint32_t)check_odds;
	const uint64_t distance = pace->odds != 0 ? geometric(pace->odds) : 0;

	lock_acquire(&vcpu->lock, LOCK_VCPU);
	count_down_locked(cache_of(vcpu, CLASS_FIRST_SLOT + index), distance);
	lock_release(&vcpu->lock);
}

/* A block that came from no cache has not used its trial up, and the next must not inherit it. */
void
sampler_settle(const struct draw *draw)
{
	struct uma_vcpu *vcpu = vcpu_current();
	struct sampler *sampler = sampler_of(vcpu);

	if (sampler != NULL && draw->index != CLASS_COUNT &&
	    cache_of(vcpu, CLASS_FIRST_SLOT + draw->index)->fast.allocs != draw->count_after)
		draw_countdown(vcpu, sampler, draw->index);
}
