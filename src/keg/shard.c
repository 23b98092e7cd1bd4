/*
 * shard.c: making and walking the shards of a set.
 */
#include "keg/shard.h"

#include "pool/meta.h"

void *
shard_add(struct shard_set *set, size_t bytes, enum lock_rank rank)
{
	const unsigned index = this_thread.affinity.shard;
	LOCK_SCOPE(&set->first->lock, rank);
	struct shard_table *table = peek(&set->table);

	if (table == NULL) {
		if ((table = meta_alloc(sizeof(*table))) == NULL)
			return set->first;
		poke(&table->end, 1);
		atomic_store(&set->table, table);
	}
	struct shard *shard = peek(&table->shards[index]);

	if (shard == NULL && (shard = meta_alloc(bytes)) != NULL) {
		shard->index = index;
		poke(&table->end, (unsigned)max_size(peek(&table->end), index + 1));
		atomic_store(&table->shards[index], shard);
	}
	return shard != NULL ? shard : set->first;
}

bool
shard_sets_add(struct shard_set sets[MAX_DOMAINS], unsigned domains, size_t bytes)
{
	for (unsigned i = 1; i < domains; i++)
		if (sets[i].first == NULL && (sets[i].first = meta_alloc(bytes)) == NULL)
			return false;
	return true;
}

void
shard_sets_destroy(struct shard_set sets[MAX_DOMAINS])
{
	SHARD_FOREACH (shard, shard, sets, MAX_DOMAINS) {
		if (shard != sets[0].first)
			meta_free(shard);
	}
	for (unsigned i = 0; i < MAX_DOMAINS; i++)
		if (peek(&sets[i].table) != NULL)
			meta_free(peek(&sets[i].table));
}

/* A walk that is left early leaves `ask_first` at the shard where it stopped. */
void *
shard_next_other(const struct shard_set *set, const struct shard *own, unsigned *cursor)
{
	for (unsigned end = shard_end(set); *cursor < end;) {
		this_thread.affinity.ask_first =
		    (uint8_t)((this_thread.affinity.ask_first + (unsigned)((*cursor)++ != 0)) %
			end);
		struct shard *shard = shard_at(set, this_thread.affinity.ask_first);

		if (shard != NULL && shard != own)
			return shard;
	}
	return NULL;
}
