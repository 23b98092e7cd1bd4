/*
 * policy.c: the public calls on a zone's policy. struct uma_policy is a view of some of the keys.
 */
#include <errno.h>
#include <uma/policy.h>

#include "api/api.h"
#include "conf/conf_keys.h"

#define POLICY_0_1_1_BYTES (offsetof(struct uma_policy, stagger_items) + sizeof(bool))

/* clang-format off */
#define FIELD(name) { #name, offsetof(struct uma_policy, name) }

static const struct field {
	const char *key;
	size_t offset;
} fields[] = {
	FIELD(bucket_start_bytes), FIELD(bucket_max_bytes), FIELD(bucket_max_items),
	FIELD(grow_on_contention), FIELD(grow_on_traffic), FIELD(avoid_false_sharing),
	FIELD(cached_buckets), FIELD(cached_bytes), FIELD(slab_bytes), FIELD(keep_empty_slabs),
	FIELD(bucket_reuse), FIELD(reuse_percent), FIELD(release_idle), FIELD(pressure_trim),
	FIELD(pressure_shrink), FIELD(pressure_drain), FIELD(pressure_purge_cpus),
	FIELD(pressure_purge_soon), FIELD(pressure_release), FIELD(pressure_no_huge),
	FIELD(pressure_fragments), FIELD(split_locks), FIELD(stagger_items),
};
/* clang-format on */

/* What is in force for the zone, wherever it is decided. */
static struct conf
settings_of(const struct uma_zone *zone)
{
	struct conf settings = { .policy = zone->policy, .heap = conf.heap };

	if (zone->keg != NULL)
		settings.policy.keep_empty_slabs = peek(&zone->keg->keep_empty);
	return settings;
}

static enum conf_scope
scope_of(const struct uma_zone *zone)
{
	return zone_owns_keg(zone) ? CONF_KEG : CONF_ZONE;
}

int
uma_zone_conf_set(uma_zone_t zone, const char *settings, char error[UMA_CONF_ERROR_SIZE])
{
	struct conf wanted = settings_of(zone);

	if (!conf_parse(&wanted, settings, scope_of(zone), error))
		return EINVAL;
	zone_change_policy(zone, &wanted.policy);
	return 0;
}

void
uma_zone_get_policy_sized(uma_zone_t zone, struct uma_policy *policy, size_t size)
{
	const struct conf settings = settings_of(zone);

	memset(policy, 0, size);
	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		const struct conf_key *key = conf_key_named(field->key);

		if (field->offset + conf_key_bytes(key) <= size)
			memcpy((char *)policy + field->offset,
			    (const char *)&settings + key->offset, conf_key_bytes(key));
	}
}

/* Only changed fields count, so that the keys which follow the others keep their values. */
void
uma_zone_set_policy_sized(uma_zone_t zone, const struct uma_policy *policy, size_t size)
{
	struct conf wanted = settings_of(zone);
	char error[UMA_CONF_ERROR_SIZE];

	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		const struct conf_key *key = conf_key_named(field->key);
		const char *value = (const char *)policy + field->offset;

		if (field->offset + conf_key_bytes(key) > size ||
		    memcmp(value, (char *)&wanted + key->offset, conf_key_bytes(key)) == 0)
			continue;
		if (conf_allows(key, scope_of(zone), error))
			conf_assign(&wanted, key, value);
		else
			report("uma: zone %s: %s", zone->name, error);
	}
	api_require(zone, "uma_zone_set_policy", wanted.policy.bucket_max_items <= BUCKET_MAX_ITEMS,
	    "bucket_max_items is over 1022");
	api_require(zone, "uma_zone_set_policy", wanted.policy.reuse_percent - 1 < 100,
	    "reuse_percent is not from 1 to 100");
	zone_change_policy(zone, &wanted.policy);
}

#undef uma_zone_get_policy
#undef uma_zone_set_policy

void
uma_zone_get_policy(uma_zone_t zone, struct uma_policy *policy)
{
	uma_zone_get_policy_sized(zone, policy, POLICY_0_1_1_BYTES);
}

void
uma_zone_set_policy(uma_zone_t zone, const struct uma_policy *policy)
{
	uma_zone_set_policy_sized(zone, policy, POLICY_0_1_1_BYTES);
}
