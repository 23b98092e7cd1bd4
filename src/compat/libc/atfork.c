/*
 * atfork.c: pthread_atfork(), where wrapping __register_atfork() does not reach: in a static
 * program on glibc, and in a dynamic one on musl.
 */
#include "compat/libc/atfork.h"

#include "compat/symbols.h"

extern HIDDEN void *__dso_handle;

UMA_BEGIN_API

__attribute__((weak)) int
pthread_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child)
{
#ifdef __GLIBC__
	fork_registrar *registrar = __register_atfork;
#else
	fork_registrar *registrar = (fork_registrar *)images_next_function("pthread_atfork");
#endif

	return register_after_ours(registrar, prepare, parent, child, __dso_handle);
}

UMA_END_API
