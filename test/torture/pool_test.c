/*
 * pool_test.c: the pool on its own, in states that take several failures to reach.
 */
#include "pool/pool.h"

#include "conf/conf.h"
#include "os/os.h"
#include "pool/ledger.h"
#include "pool/meta.h"
#include "pool/purge.h"
#include "process/boot.h"
#include "support/block.h"
#include "support/test.h"
#include "validate.h"

#define BLOCK_BYTES (256 * KIB)

static enum os_call refused;

static bool
refuse(enum os_call call)
{
	return call == refused;
}

static char *
take(size_t bytes, unsigned flags)
{
	char *block = pool_alloc(
	    &(struct pool_request){ .bytes = bytes, .align = os_page_size(), .flags = flags });

	assert_non_null(block);
	return block;
}

static void
purge_with_refusal(enum os_call call)
{
	refused = call;
	os_fault = refuse;
	purge_dirty(SIZE_MAX);
	os_fault = NULL;
}

static int
start_afresh(NO_STATE)
{
	purge_dirty(SIZE_MAX);
	purge_address_space();
	return heap_validate() != 0;
}

static void
a_failed_purge_taints_a_neighbour_on_either_side(NO_STATE)
{
	for (size_t failing = 0; failing < 2; failing++) {
		char *pair = take(2 * BLOCK_BYTES, 0), *fence = take(BLOCK_BYTES, 0);

		assert_ptr_equal(fence, pair + 2 * BLOCK_BYTES);
		memset(pair, 1, 2 * BLOCK_BYTES);
		pool_free(pair + failing * BLOCK_BYTES, BLOCK_BYTES, KIND_NONE);
		purge_with_refusal(OS_MADVISE);
		pool_free(pair + !failing * BLOCK_BYTES, BLOCK_BYTES, KIND_NONE);
		purge_dirty(SIZE_MAX);
		assert_ptr_equal(take(2 * BLOCK_BYTES, POOL_ZERO), pair);
		assert_true(block_is_filled(pair, 2 * BLOCK_BYTES, 0));
		pool_free(pair, 3 * BLOCK_BYTES, KIND_NONE);
		start_afresh(NULL);
	}
}

static void
space_that_cannot_be_unmapped_stays_free(NO_STATE)
{
	pool_free(take(128 * MIB, 0), 128 * MIB, KIND_NONE);
	purge_with_refusal(OS_MUNMAP);
	assert_int_equal(heap_validate(), 0);
}

/* The dirty pages are taken before the budget refuses the clean ones. */
static void
growth_that_fails_halfway_takes_nothing(NO_STATE)
{
	char *block = take(2 * BLOCK_BYTES, 0);

	pool_free(block + BLOCK_BYTES, BLOCK_BYTES, KIND_NONE);
	conf.memory_limit = peek(&ledger.resident_bytes) + BLOCK_BYTES / 2;
	assert_false(pool_extend(block, BLOCK_BYTES, 3 * BLOCK_BYTES));
	conf.memory_limit = 0;
	assert_int_equal(heap_validate(), BLOCK_BYTES);
	pool_free(block, BLOCK_BYTES, KIND_NONE);
}

static void
freed_records_serve_another_size(NO_STATE)
{
	static void *records[4000];
	size_t before = peek(&ledger.meta_bytes);

	for (size_t bytes = META_MAX_BYTES; bytes >= META_MAX_BYTES / 2; bytes -= 256) {
		for (size_t i = 0; i < LENGTH(records); i++)
			records[i] = meta_alloc(bytes);
		for (size_t i = 0; i < LENGTH(records); i++)
			meta_free(records[i]);
	}
	assert_true(peek(&ledger.meta_bytes) - before < LENGTH(records) * META_MAX_BYTES / 4 * 5);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
		    a_failed_purge_taints_a_neighbour_on_either_side, start_afresh),
		cmocka_unit_test_setup(space_that_cannot_be_unmapped_stays_free, start_afresh),
		cmocka_unit_test_setup(growth_that_fails_halfway_takes_nothing, start_afresh),
		cmocka_unit_test(freed_records_serve_another_size),
	};

	boot_process();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
