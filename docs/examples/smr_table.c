/*
 * A lock-free hash table. Each chain is immutable: a writer builds a changed copy, swaps it in and
 * retires the old one. No node is reused while a section may see it, so the swap has no ABA
 * problem.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <uma/smr.h>

#define CHAINS 64
#define KEYS 256
#define THREADS 4
#define ROUNDS 50

struct node {
	struct node *next;
	unsigned key, value;
};

static struct node *_Atomic chains[CHAINS];
static uma_zone_t nodes;
static smr_t smr;

/* 0 if the key is absent. */
static unsigned
table_get(unsigned key)
{
	smr_enter(smr);
	const struct node *node = atomic_load(&chains[key % CHAINS]);

	while (node != NULL && node->key != key)
		node = node->next;
	unsigned value = node != NULL ? node->value : 0;

	smr_exit(smr);
	return value;
}

/* The zone has no limit, so M_WAITOK never waits for readers, and may be used in a section. */
static struct node *
prepend(struct node *next, unsigned key, unsigned value)
{
	struct node *node = uma_zalloc_smr(nodes, M_WAITOK);

	*node = (struct node){ next, key, value };
	return node;
}

static void
retire(struct node *chain)
{
	for (struct node *next; chain != NULL; chain = next) {
		next = chain->next;
		uma_zfree_smr(nodes, chain);
	}
}

static void
table_add(unsigned key, unsigned amount)
{
	for (bool swapped = false; !swapped;) {
		smr_enter(smr);
		struct node *old = atomic_load(&chains[key % CHAINS]), *copy = NULL;
		unsigned sum = amount;

		for (const struct node *node = old; node != NULL; node = node->next) {
			if (node->key == key)
				sum += node->value;
			else
				copy = prepend(copy, node->key, node->value);
		}
		copy = prepend(copy, key, sum);
		swapped = atomic_compare_exchange_strong(&chains[key % CHAINS], &old, copy);
		smr_exit(smr);
		retire(swapped ? old : copy);
	}
}

static void *
count_keys(void *unused)
{
	for (unsigned i = 0; i < ROUNDS * KEYS; i++)
		table_add(i % KEYS, 1);
	return unused;
}

int
main(void)
{
	pthread_t threads[THREADS];
	unsigned right = 0;

	nodes = uma_zcreate(
	    "nodes", sizeof(struct node), NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, UMA_ZONE_SMR);
	smr = uma_zone_get_smr(nodes);
	for (unsigned i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, count_keys, NULL) != 0)
			return 1;
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (unsigned key = 0; key < KEYS; key++)
		right += table_get(key) == THREADS * ROUNDS;
	for (unsigned i = 0; i < CHAINS; i++)
		retire(chains[i]);
	uma_zdestroy(nodes);
	printf("%u of %u counts are right\n", right, KEYS);
	return right == KEYS ? 0 : 1;
}
