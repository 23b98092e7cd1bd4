/*
 * smr.h: <uma/smr.h> under the kernel's name.
 */
#include <sys/_smr.h>
