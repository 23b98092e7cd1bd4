/*
 * operators.c: C++'s new and delete, which would otherwise cost a call through the
 * runtime.
 *
 * None has a default version, so neither the linker nor dlsym() finds them, and the runtime is
 * there to deal with every failure. Its nothrow forms call these. If the program replaces malloc or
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
	ALIGNED_NEW,
	ALIGNED_NEW_ARRAY,
	ALIGNED_DELETE,
	ALIGNED_DELETE_ARRAY,
	SIZED_ALIGNED_DELETE,
	SIZED_ALIGNED_DELETE_ARRAY,
	FORMS
};

static const char *const names[FORMS] = { "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm",
	"_ZdaPvm", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", "_ZdlPvSt11align_val_t",
	"_ZdaPvSt11align_val_t", "_ZdlPvmSt11align_val_t", "_ZdaPvmSt11align_val_t" };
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

/* A form ignores the arguments that it does not have. */
static NOINLINE void *
new_slow(size_t size, size_t align, enum form form)
{
	return ((void *(*)(size_t, size_t))other(form))(size, align);
}

static NOINLINE void
delete_slow(void *block, size_t second, size_t third, enum form form)
{
	if (peek(&direct))
		free(block);
	else
		((void (*)(void *, size_t, size_t))other(form))(block, second, third);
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

#define NEW_OPERATOR(form, name, version, is_served)                                               \
	OPERATOR(void *, operator_##form, (size_t size, size_t align), name, version)              \
	{                                                                                          \
		void *block;                                                                       \
                                                                                                   \
		return likely(peek(&direct) && (is_served)) ? block : new_slow(size, align, form); \
	}
#define DELETE_OPERATOR(form, name, version)                                                       \
	OPERATOR(void, operator_##form, (void *block, size_t second, size_t third), name, version) \
	{                                                                                          \
		if (unlikely(!peek(&direct) || !free_fast(block)))                                 \
			delete_slow(block, second, third, form);                                   \
	}
#define PLAIN malloc_fast(size, &block)
#define ALIGNED (is_power_of_two(align) && aligned_fast(align, size, &block))

NEW_OPERATOR(NEW, "_Znwm", "GLIBCXX_3.4", PLAIN)
NEW_OPERATOR(NEW_ARRAY, "_Znam", "GLIBCXX_3.4", PLAIN)
NEW_OPERATOR(ALIGNED_NEW, "_ZnwmSt11align_val_t", "CXXABI_1.3.11", ALIGNED)
NEW_OPERATOR(ALIGNED_NEW_ARRAY, "_ZnamSt11align_val_t", "CXXABI_1.3.11", ALIGNED)
DELETE_OPERATOR(DELETE, "_ZdlPv", "GLIBCXX_3.4")
DELETE_OPERATOR(DELETE_ARRAY, "_ZdaPv", "GLIBCXX_3.4")
DELETE_OPERATOR(SIZED_DELETE, "_ZdlPvm", "CXXABI_1.3.9")
DELETE_OPERATOR(SIZED_DELETE_ARRAY, "_ZdaPvm", "CXXABI_1.3.9")
DELETE_OPERATOR(ALIGNED_DELETE, "_ZdlPvSt11align_val_t", "CXXABI_1.3.11")
DELETE_OPERATOR(ALIGNED_DELETE_ARRAY, "_ZdaPvSt11align_val_t", "CXXABI_1.3.11")
DELETE_OPERATOR(SIZED_ALIGNED_DELETE, "_ZdlPvmSt11align_val_t", "CXXABI_1.3.11")
DELETE_OPERATOR(SIZED_ALIGNED_DELETE_ARRAY, "_ZdaPvmSt11align_val_t", "CXXABI_1.3.11")
