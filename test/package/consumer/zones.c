/*
 * Uses a zone beside the system's malloc, and fails unless both hold.
 */
#include <uma/uma.h>
#include <uma/vcpu.h>

#include <stdlib.h>

int
main(void)
{
	uma_zone_t zone =
	    uma_zcreate("long", sizeof(long), NULL, NULL, NULL, NULL, UMA_ALIGN_LONG, 0);
	long *item = uma_zalloc(zone, M_WAITOK | M_ZERO), *block = calloc(1, sizeof(long));
	bool right = *item == 0 && uma_item_domain(item) >= 0 && uma_item_domain(block) < 0;

	free(block);
	uma_zfree(zone, item);
	uma_zdestroy(zone);
	return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
