/*
 * subsystem.c: written and compiled as kernel code is, with none of libc's headers. The exit status
 * is the line of the first check that fails.
 */
#include <sys/smr.h>
#include <sys/smr_types.h>
#include <vm/uma.h>
#include <vm/uma_int.h>
/* These are safe only after one of the above. */
#include <uma/kmalloc.h>
#include <uma/pressure.h>

#define CHECK(condition)                 \
	do {                             \
		if (!(condition))        \
			return __LINE__; \
	} while (0)

static unsigned int failed_assertions;

void
assertion_failed(const char *format, ...)
{
	failed_assertions += format != NULL;
}

static int
check_pointers(void)
{
	uma_zone_t zone = uma_zcreate("nodes", 8, NULL, NULL, NULL, NULL, 0, UMA_ZONE_SMR);
	smr_t smr = uma_zone_get_smr(zone);
	long *first = uma_zalloc_smr(zone, M_WAITOK), *second = uma_zalloc_smr(zone, M_WAITOK);
	SMR_POINTER(long *) root;

	smr_unserialized_store(&root, NULL, true);
	CHECK(smr_unserialized_load(&root, true) == NULL);
	smr_serialized_store(&root, first, true);
	CHECK(smr_serialized_swap(&root, second, true) == first);
	CHECK(smr_serialized_load(&root, true) == second);
	SMR_ASSERT_NOT_ENTERED(smr);
	smr_enter(smr);
	SMR_ASSERT_ENTERED(smr);
	CHECK(smr_entered_load(&root, smr) == second && failed_assertions == 0);
	SMR_ASSERT_NOT_ENTERED(smr);
	smr_exit(smr);
	CHECK(failed_assertions == 1);
	CHECK(smr_entered_load(&root, smr) == second && failed_assertions == 2);
	smr_serialized_store(&root, NULL, false);
	CHECK(smr_kvm_load(&root) == NULL && failed_assertions == 3);
	return 0;
}

static int
check_counter(void)
{
	uint64_t *counter = uma_zalloc_pcpu(pcpu_zone_8, M_WAITOK | M_ZERO), sum = 0;

	*zpcpu_get(counter) += 7;
	for (unsigned int cpu = 0; cpu < uma_ncpus(); cpu++)
		sum += *zpcpu_get_cpu(counter, cpu);
	CHECK(sum == 7);
	return 0;
}

static int
import_flags(void *seen, void **store, int count, int domain, int flags)
{
	(void)count;
	(void)domain;
	*(int *)seen = flags;
	*store = seen;
	return 1;
}

static void
release_nothing(void *seen, void **store, int count)
{
	(void)seen;
	(void)store;
	(void)count;
}

/* vmem passes its choice of fit through a cache zone. */
static int
check_foreign_flags(void)
{
	static int seen;
	uma_zone_t zone = uma_zcache_create("quanta", 1, NULL, NULL, NULL, NULL, import_flags,
	    release_nothing, &seen, UMA_ZONE_NOBUCKET | (UMA_ZONE_VM & UMA_ZONE_INHERIT));

	CHECK(uma_zalloc(zone, M_NOWAIT | M_BESTFIT) == &seen && (seen & M_BESTFIT) != 0);
	return 0;
}

int main(void);

int
main(void)
{
	int line = check_pointers();

	if (line == 0)
		line = check_counter();
	return line != 0 ? line : check_foreign_flags();
}
