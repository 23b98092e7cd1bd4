/*
 * uma_int.h: hides the kernel's header, whose structs are not libuma's. Code that includes it but
 * never looks inside a zone, as vmem does, still compiles.
 */
#include <vm/uma.h>
