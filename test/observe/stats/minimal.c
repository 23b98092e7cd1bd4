/*
 * Makes one allocation, from a zone or from malloc, so that a static link takes as little as it
 * can.
 */
#include <stdlib.h>
#include <uma/uma.h>

static void *volatile kept;

int
main(void)
{
#ifdef FROM_ZONE
	kept = uma_zalloc(uma_zcreate("only", 3072, NULL, NULL, NULL, NULL, 0, 0), M_WAITOK);
#else
	kept = malloc(3072);
#endif
	return kept == NULL;
}
