/*
 * operators.c: C++'s new and delete, which would otherwise cost a call through libstdc++.
 *
 * They carry libstdc++'s symbol versions, and not as defaults. So the linker never binds to them,
 * and the loader binds only callers that have libstdc++ loaded. Its own new deals with every
 * failure, and its other forms call these. If the program replaces malloc or any of the three,
 * these only pass the call on to whatever it would have reached without them.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <uma/malloc.h>

#include "malloc/fast.h"

HIDDEN void *own_malloc(size_t size);
void runtime_terminate(void) __asm__("_ZSt9terminatev")
    __attribute__((weak, visibility("default")));

enum form {
	NEW,
	DELETE,
	SIZED_DELETE,
	FORMS
};

static void *_Atomic others[FORMS];
static _Atomic bool looked_up, direct;

static COLD void
look_up_others(void)
{
	static const char *const names[FORMS] = { "_Znwm", "_ZdlPv", "_ZdlPvm" };
	void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
	bool replaced = dlsym(RTLD_DEFAULT, "malloc") != (void *)own_malloc;

	for (enum form form = NEW; form < FORMS; form++) {
		void *global = dlsym(RTLD_DEFAULT, names[form]);
		void *own = runtime != NULL ? dlsym(runtime, names[form]) : NULL;

		replaced |= global != NULL && global != own;
		poke(&others[form], global != NULL ? global : own);
	}
	(void)dlerror(); /* A failed lookup is none of the program's business. */
	poke(&direct, !replaced);
	atomic_store(&looked_up, true);
}

/* Where possible now, since a lookup discards the message that dlerror() has for the program. */
static void __attribute__((constructor)) on_load(void)
{
	if (runtime_terminate != NULL)
		look_up_others();
}

static void *
other(enum form form)
{
	if (!atomic_load(&looked_up))
		look_up_others();
	if (peek(&others[form]) == NULL)
		abort();
	return peek(&others[form]);
}

static NOINLINE void *
new_slow(size_t size)
{
	return ((void *(*)(size_t))other(NEW))(size);
}

static NOINLINE void
delete_slow(void *block, size_t size, enum form form)
{
	if (peek(&direct))
		free(block);
	else /* The plain form ignores the size. */
		((void (*)(void *, size_t))other(form))(block, size);
}

UMA_BEGIN_API
void *uma_operator_new(size_t size);
void uma_operator_delete(void *block);
void uma_operator_delete_sized(void *block, size_t size);
UMA_END_API

__asm__(".symver uma_operator_new, _Znwm@GLIBCXX_3.4\n"
	".symver uma_operator_delete, _ZdlPv@GLIBCXX_3.4\n"
	".symver uma_operator_delete_sized, _ZdlPvm@CXXABI_1.3.9");

FAST_ENTRY void *
uma_operator_new(size_t size)
{
	void *block;

	return likely(peek(&direct) && malloc_fast(size, &block)) ? block : new_slow(size);
}

FAST_ENTRY void
uma_operator_delete(void *block)
{
	if (unlikely(!peek(&direct) || !free_fast(block)))
		delete_slow(block, 0, DELETE);
}

FAST_ENTRY void
uma_operator_delete_sized(void *block, size_t size)
{
	if (unlikely(!peek(&direct) || !free_fast(block)))
		delete_slow(block, size, SIZED_DELETE);
}
