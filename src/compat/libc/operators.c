/*
 * operators.c: C++'s commonest new and delete, which would otherwise cost a call through the
 * runtime.
 *
 * None has a default version, so neither the linker nor dlsym() finds them, and the runtime is
 * there to deal with every failure. Its other forms call these. If the program replaces malloc or
 * any of them, they only pass the call on to whatever it would have reached without them. In a
 * program without a runtime they are withdrawn, since a plug-in may bring any new of its own.
 */
#include <stdlib.h>
#include <string.h>

#include "compat/libc/displace.h"
#include "malloc/fast.h"

enum form {
	NEW,
	NEW_ARRAY,
	DELETE,
	DELETE_ARRAY,
	SIZED_DELETE,
	SIZED_DELETE_ARRAY,
	FORMS
};

static const char *const names[FORMS] = { "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm",
	"_ZdaPvm" };
static void *_Atomic others[FORMS];
static _Atomic bool direct;

/* A library with a runtime linked into it may still replace new, but with a plain definition. */
static bool
is_runtimes_own(const struct image *image, const Elf64_Sym *symbol)
{
	return image_symbol(image, "__cxa_throw") != NULL &&
	    (ELF64_ST_BIND(symbol->st_info) == STB_WEAK || image_symbol_has_version(image, symbol));
}

struct survey {
	bool past_self, replaced;
};

static bool
note_definitions(const struct image *image, void *arg)
{
	struct survey *survey = arg;
	const bool is_allocator = image_is_allocator(image);

	survey->past_self |= image_is_self(image);
	survey->replaced |= is_allocator && !survey->past_self;
	for (enum form form = NEW; form < FORMS; form++) {
		const Elf64_Sym *symbol = image_symbol(image, names[form]);

		if (symbol == NULL)
			continue;
		/* An allocator behind us has been displaced, and leads to what follows it. */
		survey->replaced |= !is_allocator && !is_runtimes_own(image, symbol);
		if (peek(&others[form]) == NULL)
			poke(&others[form], image_function(image, names[form]));
	}
	return false;
}

static void
withdraw_those_without_another(void)
{
	const struct image self = image_self();
	bool writable = false;

	for (size_t i = image_symbol_count(&self); i-- > 0;) {
		for (enum form form = NEW; form < FORMS; form++) {
			if (peek(&others[form]) != NULL ||
			    strcmp(self.names + self.symbols[i].st_name, names[form]) != 0)
				continue;
			writable = writable || image_set_symbols_writable(&self, true);
			if (writable)
				image_point(&self, &self.symbols[i], NULL);
		}
	}
	if (writable)
		image_set_symbols_writable(&self, false);
}

void
operators_start(void)
{
	struct survey survey = { false, false };

	images_search(note_definitions, &survey);
	withdraw_those_without_another();
	poke(&direct, !survey.replaced);
}

static void *
other(enum form form)
{
	displace_once();
	void *function = peek(&others[form]);

	/* Where the system would not let them be withdrawn. */
	if (function == NULL && (function = displace_successor(names[form])) == NULL)
		abort();
	return function;
}

static NOINLINE void *
new_slow(size_t size, enum form form)
{
	return ((void *(*)(size_t))other(form))(size);
}

static NOINLINE void
delete_slow(void *block, size_t size, enum form form)
{
	if (peek(&direct))
		free(block);
	else /* The plain forms ignore the size. */
		((void (*)(void *, size_t))other(form))(block, size);
}

UMA_ALWAYS_INLINE void *
new_as(enum form form, size_t size)
{
	void *block;

	return likely(peek(&direct) && malloc_fast(size, &block)) ? block : new_slow(size, form);
}

UMA_ALWAYS_INLINE void
delete_as(enum form form, void *block, size_t size)
{
	if (unlikely(!peek(&direct) || !free_fast(block)))
		delete_slow(block, size, form);
}

/*
 * A reference without a version, as to libc++ or another allocator, binds to a library's first.
 * Old assemblers allow a symbol only one version, hence the alias.
 */
#define OPERATOR(type, function, parameters, name, version)                \
	UMA_BEGIN_API                                                      \
	type function parameters;                                          \
	type function##_bare parameters __attribute__((alias(#function))); \
	UMA_END_API                                                        \
	__asm__(".symver " #function ", " name "@" version "\n"            \
		".symver " #function "_bare, " name "@UMA_0");             \
	FAST_ENTRY type function parameters

OPERATOR(void *, operator_new, (size_t size), "_Znwm", "GLIBCXX_3.4")
{
	return new_as(NEW, size);
}

OPERATOR(void *, operator_new_array, (size_t size), "_Znam", "GLIBCXX_3.4")
{
	return new_as(NEW_ARRAY, size);
}

OPERATOR(void, operator_delete, (void *block), "_ZdlPv", "GLIBCXX_3.4")
{
	delete_as(DELETE, block, 0);
}

OPERATOR(void, operator_delete_array, (void *block), "_ZdaPv", "GLIBCXX_3.4")
{
	delete_as(DELETE_ARRAY, block, 0);
}

OPERATOR(void, operator_delete_sized, (void *block, size_t size), "_ZdlPvm", "CXXABI_1.3.9")
{
	delete_as(SIZED_DELETE, block, size);
}

OPERATOR(void, operator_delete_array_sized, (void *block, size_t size), "_ZdaPvm", "CXXABI_1.3.9")
{
	delete_as(SIZED_DELETE_ARRAY, block, size);
}
