/*
 * base.c: the records that every layer shares.
 */
#include "base/thread.h"
#include "base/upcall.h"

THREAD_LOCAL struct thread_state this_thread;
struct upcalls upcalls;
struct upcall_marks upcall_marks = { .soft_limit_bytes = NO_SOFT_LIMIT };
