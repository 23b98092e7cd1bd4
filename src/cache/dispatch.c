/*
 * dispatch.c: where a bucket goes when it leaves a cache or a bucket cache.
 */
#include "cache/cache.h"

void
bucket_drain(struct uma_zone *zone, struct bucket *bucket, int flags)
{
	ASSERT(limit_is_in_transit(zone));
	if (bucket != NULL)
		zone_release(zone, bucket->items, bucket->count);
	bucket_free(zone, bucket, flags);
}

void
bucket_put(struct uma_zone *zone, unsigned domain, struct bucket *bucket, enum put_reason reason,
    int flags)
{
	ASSERT(limit_is_in_transit(zone));
	if (bucket == NULL || bucket->count == 0)
		bucket_free(zone, bucket, flags);
	else if (!zone_put_bucket(zone, domain, bucket, reason))
		bucket_drain(zone, bucket, flags);
}

/* Moves the items that share the last one's domain to the end, and returns how many they are. */
static size_t
gather_domain(const struct uma_zone *zone, struct bucket *bucket, int domain)
{
	size_t first = bucket->count;

	for (size_t i = first; i-- > 0;) {
		void *item = bucket->items[i];

		if (zone_item_domain(zone, item) == domain) {
			bucket->items[i] = bucket->items[--first];
			bucket->items[first] = item;
		}
	}
	return bucket->count - first;
}

/* Splits a cross bucket by domain. It needs no shared lock, at the price of part-filled buckets. */
static void
send_home(struct uma_zone *zone, struct bucket *bucket, int flags)
{
	tally(&zone->xdomain, bucket->count);
	for (;;) {
		int domain = zone_item_domain(zone, bucket->items[bucket->count - 1]);
		size_t count = gather_domain(zone, bucket, domain);

		if (count == bucket->count) {
			bucket_put(zone, (unsigned)domain, bucket, PUT_BY_FREE, flags);
			return;
		}
		struct bucket *share = bucket_alloc(zone, count, flags);

		bucket->count = (uint16_t)(bucket->count - count);
		if (share == NULL) {
			zone_release(zone, bucket->items + bucket->count, count);
			continue;
		}
		memcpy(share->items, bucket->items + bucket->count, count * sizeof(void *));
		share->count = (uint16_t)count;
		bucket_put(zone, (unsigned)domain, share, PUT_BY_FREE, flags);
	}
}

void
bucket_put_side(struct uma_zone *zone, struct bucket *bucket, int flags)
{
	ASSERT(limit_is_in_transit(zone));
	if (bucket == NULL || bucket->count == 0)
		bucket_free(zone, bucket, flags);
	else if (zone->smr == NULL)
		send_home(zone, bucket, flags);
	else if (zone_retire_bucket(zone, bucket) && !thread_is_paused())
		bucket_drain_expired(zone);
}

bool
bucket_drain_expired(struct uma_zone *zone)
{
	smr_seq_t last = zone_last_goal(zone);
	struct bucket *bucket;
	bool found = false;

	/* Only those queued so far, or busy threads could keep this going for ever. */
	for (bool more = last != SMR_SEQ_INVALID;
	    more && (bucket = zone_take_expired(zone, POLL_NOW)) != NULL;) {
		more = SMR_SEQ_LEQ(bucket->goal, last);
		found = true;
		bucket_drain(zone, bucket, 0);
	}
	return found;
}

void
bucket_drain_surplus(struct uma_zone *zone, int domain, enum surplus which)
{
	unsigned domains = zone_domains(zone);

	TRANSIT_SCOPE(zone);
	for (unsigned i = 0; i < domains; i++) {
		if (domains > 1 && domain != UMA_ANYDOMAIN && (unsigned)domain != i)
			continue;
		for (struct bucket *chain = zone_take_surplus(zone, i, which), *next; chain != NULL;
		    chain = next) {
			next = chain->next;
			bucket_drain(zone, chain, 0);
		}
	}
	if (which != SURPLUS_NONE && which != SURPLUS_LONG_TERM)
		bucket_drain_expired(zone);
}
