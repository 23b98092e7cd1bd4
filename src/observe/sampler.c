/*
 * sampler.c: countdowns to the next trial that succeeds.
 *
 * That of a class is its count of allocations on one CPU, shifted so that it then turns negative.
 * A countdown's length is geometric, and so it may be drawn afresh at any time that is chosen
 * without looking at what is left of it.
 */
#include "observe/sampler.h"

#include "cache/cache.h"
#include "observe/profile/sites.h"
#include "pool/ledger.h"

#define SECOND_US 1000000u

static_assert(SAMPLER_SLOT * SLOT_BYTES + sizeof(struct sampler) <= SLOT_FIRST_BUCKET * SLOT_BYTES,
    "it fits before the bucket zones");

_Atomic unsigned sampler_epoch;

static struct {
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
		SET_FAST(cache, limited_ceil, COUNTDOWN_END + allocs + distance);
	atomic_signal_fence(memory_order_seq_cst);
	SET_FAST(cache, allocs, distance != 0 ? COUNTDOWN_END - distance : allocs);
	atomic_signal_fence(memory_order_seq_cst);
	if (distance == 0)
		SET_FAST(cache, limited_ceil, 0);
}

/* Each class then brings its next allocation here, and gets its countdown from that. */
static COLD void
restart(struct uma_vcpu *vcpu, struct sampler *sampler)
{
	const unsigned epoch = atomic_load(&sampler_epoch);
	const bool samples = peek(&rates.check_odds) != 0 || peek(&rates.interval_bytes) != 0;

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

	if (sampler_is_behind(sampler))
		restart(vcpu, sampler);
	return sampler;
}

void
sampler_keep_up_slow(void)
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
	atomic_fetch_add(&sampler_epoch, 1);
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

/* Growth counts as time, since it costs far more than its samples, and they are the ones wanted. */
static uint64_t
pace_clock_ms(void)
{
	return clock_real_ms() + peek(&ledger.grown_bytes) / SAMPLE_GROWTH_BYTES_PER_MS;
}

/* Returns whether its rate has risen. */
static inline bool
recover(struct pace *pace)
{
	if (likely(pace->halvings == 0))
		return false;
	const uint32_t steps = ((uint32_t)pace_clock_ms() - pace->since_ms) / SAMPLE_RECOVERY_MS;

	pace->halvings = (uint8_t)excess(pace->halvings, steps);
	pace->since_ms += steps * SAMPLE_RECOVERY_MS;
	return steps != 0;
}

static void
pay_for_sample(struct sampler *sampler, struct pace *pace)
{
	const size_t per_second = conf.profile_pace;
	const uint64_t now_ms = pace_clock_ms(), now_us = now_ms * 1000;

	if (per_second == 0)
		return;
	sampler->paid_until_us =
	    clamp_size(sampler->paid_until_us, now_us, now_us + SAMPLE_BURST_US) +
	    SECOND_US / per_second;
	if (sampler->paid_until_us > now_us + SAMPLE_BURST_US &&
	    ++pace->overdrafts % SAMPLES_PER_HALVING == 0) {
		pace->halvings = (uint8_t)min_size(pace->halvings + 1u, UINT8_MAX);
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

/* One countdown serves both kinds of sample, at the shorter odds. Returns its length, or 0. */
static uint64_t
draw_countdown(struct pace *pace, size_t size)
{
	const size_t check_odds = peek(&rates.check_odds);

	pace->odds = profile_odds(pace, size);
	if (check_odds != 0 && (pace->odds == 0 || check_odds < pace->odds))
		pace->odds = (uint32_t)check_odds;
	return pace->odds != 0 ? geometric(pace->odds) : 0;
}

/* At the end of a countdown, or without one. Each kind makes up the rest of its odds. */
static struct draw
draw_kinds(struct sampler *sampler, struct pace *pace, size_t size, unsigned index)
{
	const uint32_t passed = pace != NULL && pace->odds != 0 ? pace->odds : 1;
	const uint32_t odds = profile_odds(pace, size);
	const size_t check_odds = peek(&rates.check_odds);
	struct draw draw = { .is_checked = check_odds != 0 && passes_too(passed, check_odds),
		.index = (uint8_t)index };

	if (odds == 0 || !passes_too(passed, odds))
		return draw;
	if (sampler != NULL)
		pay_for_sample(sampler, pace);
	draw.profile_odds = odds > passed ? odds : passed;
	return draw;
}

/* The sizes of a doubling share the odds of its largest, and the smaller ones make up the rest. */
struct draw
sampler_draw_item_slow(size_t size)
{
	struct sampler *sampler = sampler_of(thread_vcpu());

	if (sampler == NULL)
		return draw_kinds(NULL, NULL, size, CLASS_COUNT);
	struct doubling *doubling = &sampler->doublings[floor_log2(size)];
	struct pace *pace = &doubling->pace;
	const bool has_recovered = recover(pace), has_ended = doubling->failures == 0;
	const struct draw draw = has_ended ? draw_kinds(sampler, pace, size, CLASS_COUNT)
					   : (struct draw){ .index = CLASS_COUNT };

	if (!has_ended && !has_recovered) {
		doubling->failures--;
		return draw;
	}
	const uint64_t failures = draw_countdown(pace, ((size_t)2 << floor_log2(size)) - 1) - 1;

	/* One that is too long to hold ends in a trial of its own. */
	if (failures > UINT32_MAX)
		pace->odds = 0;
	doubling->failures = (uint32_t)min_size(failures, UINT32_MAX);
	return draw;
}

struct draw
sampler_draw_block_slow(size_t size)
{
	struct sampler *sampler = sampler_of(thread_vcpu());
	const uint8_t index = (uint8_t)class_of(size);

	if (sampler == NULL)
		return draw_kinds(NULL, NULL, size, CLASS_COUNT);
	const uint64_t count_after = sampler_countdown(index) + 1;
	const bool has_recovered = recover(&sampler->classes[index]);

	return count_after < COUNTDOWN_END
	    ? (struct draw){ .index = index, .count_after = has_recovered ? 0 : count_after }
	    : draw_kinds(sampler, &sampler->classes[index], class_size(index), index);
}

void
sampler_settle_slow(unsigned index)
{
	struct uma_vcpu *vcpu = vcpu_current();
	struct sampler *sampler = sampler_of(vcpu);

	if (sampler == NULL)
		return;
	const uint64_t distance = draw_countdown(&sampler->classes[index], class_size(index));

	lock_acquire(&vcpu->lock, LOCK_VCPU);
	count_down_locked(cache_of(vcpu, CLASS_FIRST_SLOT + index), distance);
	lock_release(&vcpu->lock);
}
