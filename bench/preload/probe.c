/*
 * probe.c: preloaded first into every measured process, to report its malloc and its peak RSS.
 *
 * It does so at exit and allocates nothing, so the program runs as it would without it.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "common.h"

/* A server or a compiler pass must not outlive a driver that is interrupted. */
__attribute__((constructor)) static void
die_with_parent(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static const char *
malloc_file(void)
{
	Dl_info info = { .dli_fname = "unknown" };
	const ElfW(Sym) *symbol = NULL;

	dladdr1((void *)malloc, &info, (void **)&symbol, RTLD_DL_SYMENT);
	/* In a program that is not position-independent, the address may be its own PLT entry. */
	if (symbol != NULL && symbol->st_shndx == SHN_UNDEF)
		dladdr(dlsym(RTLD_NEXT, "malloc"), &info);
	return info.dli_fname;
}

__attribute__((destructor)) static void
report(void)
{
	size_t peak = peak_rss_bytes();
	char text[PATH_MAX + 64];

	snprintf(text, sizeof(text), "peak_rss %zu\nmalloc_file %s\n", peak, malloc_file());
	if (write(REPORT_FD, text, strlen(text)) < 0)
		perror("uma-bench probe");
}
