/*
 * inline.c: exported copies of the inline functions, for other languages.
 */
#define UMA_EXPORT_INLINE
#include <uma/smr.h>
#include <uma/uma.h>
