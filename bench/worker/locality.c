/*
 * locality.c: workloads whose time depends on where the allocator puts things.
 */
#include <stdlib.h>

#include "worker.h"

#define WALKS 4
#define SURVIVOR_INTERVAL 8 /* One in so many of the old items stays allocated. */
#define WRITES_PER_ITEM 256
#define WRITTEN_ITEMS 64 /* In a round. */
#define HANDED_ITEMS 64

struct node {
	struct node *left, *right;
	size_t value;
};

/* Fills the heap, then frees most of it in random order. */
static void
age_heap(struct member *member)
{
	const struct load *load = member->load;
	const uint32_t *order = shuffled(&member->random, load->live);

	for (size_t i = 0; i < load->live; i++)
		member->slots[i] = written(malloc(load->size), load->size);
	for (size_t i = load->live / SURVIVOR_INTERVAL; i < load->live; i++)
		free(member->slots[order[i]]);
}

static struct node *
node_create(size_t size, struct node *left)
{
	struct node *node = written(malloc(size), size);

	*node = (struct node){ .left = left, .value = 1 };
	return node;
}

static struct node *
tree_build(size_t size, size_t count)
{
	if (count == 0)
		return NULL;
	struct node *node = node_create(size, NULL);

	node->left = tree_build(size, count / 2);
	node->right = tree_build(size, count - 1 - count / 2);
	return node;
}

static size_t
sum(const struct node *node)
{
	size_t total = 0;

	for (; node != NULL; node = node->left)
		total += node->value + (node->right != NULL ? sum(node->right) : 0);
	return total;
}

static size_t
walk(struct member *member, struct node *root, size_t count)
{
	member->state = root;
	for (size_t i = 0; i < WALKS; i++) {
		keep((uintptr_t)root);
		if (sum(root) != count)
			fail("a structure lost a node");
	}
	return count;
}

static size_t
list_round(struct member *member)
{
	size_t count = member->load->live / 2;
	struct node *head = NULL;

	for (size_t i = 0; i < count; i++)
		head = node_create(member->load->size, head);
	return walk(member, head, count);
}

static size_t
tree_round(struct member *member)
{
	size_t count = member->load->live / 2;

	return walk(member, tree_build(member->load->size, count), count);
}

static void
list_body(struct member *member)
{
	age_heap(member);
	time_once(member, list_round);
}

static void
tree_body(struct member *member)
{
	age_heap(member);
	time_once(member, tree_round);
}

/* An operation is one node allocated and visited WALKS times. */
WORKLOAD(aged_list)
{
	team_run(load, list_body, NULL);
}

WORKLOAD(aged_tree)
{
	team_run(load, tree_body, NULL);
}

static void **handed;

static size_t
sharing_round(struct member *member)
{
	size_t size = member->load->size;

	for (size_t i = 0; i < WRITTEN_ITEMS; i++) {
		volatile char *item = written(malloc(size), size);

		for (size_t j = 0; j < WRITES_PER_ITEM; j++)
			item[j & (size - 1)]++;
		free((void *)item);
	}
	return WRITTEN_ITEMS;
}

static void
sharing_prepare(struct member *member)
{
	size_t threads = member->load->threads;

	for (size_t i = member->index; handed != NULL && i < HANDED_ITEMS; i += threads)
		free(handed[i]);
}

/* Each thread allocates an item, writes it many times and frees it. `size` is a power of two. */
WORKLOAD(sharing_own)
{
	team_repeat(load, sharing_prepare, sharing_round);
}

/* The same, after the threads have freed alternate items that a third allocated in a row. */
WORKLOAD(sharing_handed)
{
	handed = scratch(HANDED_ITEMS, sizeof(*handed));
	for (size_t i = 0; i < HANDED_ITEMS; i++)
		handed[i] = written(malloc(load->size), load->size);
	team_repeat(load, sharing_prepare, sharing_round);
}
