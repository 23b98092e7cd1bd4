/*
 * asan_options.c: preloaded before libasan, to give it its settings.
 */
const char *__asan_default_options(void);

/* The probe is preloaded first; and a search for leaks is work that debug mode does not do. */
const char *
__asan_default_options(void)
{
	return "verify_asan_link_order=0:detect_leaks=0";
}
