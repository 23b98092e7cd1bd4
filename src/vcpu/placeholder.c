/*
 * placeholder.c: the table of threads that have no virtual CPU.
 *
 * The first malloc writes to it before start-up can refuse huge pages. Linked last, it begins right
 * behind the small variables, where no aligned 2 MiB is likely to lie wholly in zeroes.
 */
#include "vcpu/vcpu.h"

struct uma_vcpu vcpu_placeholder;
