/*
 * topology.c: NUMA domains and the cache line, from the kernel or from a description in hwloc's
 * notation.
 */
#include "os/topology.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "conf/conf.h"
#include "os/os.h"
#include "os/textfile.h"

#define DIGITS "0123456789"

_Atomic unsigned topology_domain_count = 1;
_Atomic bool topology_places;
static struct topology topology; /* Constant once published. */

/* Moves `*text` past a number, of which OS_MAX_NODES stands for any more. */
static size_t
take_number(const char **text)
{
	size_t number = 0;

	for (; **text >= '0' && **text <= '9'; ++*text)
		number = min_size(number * 10 + (size_t)(**text - '0'), OS_MAX_NODES);
	return number;
}

static void
add_nodes(struct topology *found, size_t first, size_t end)
{
	for (size_t node = first; node < end && found->domains < MAX_DOMAINS; node++)
		found->nodes[found->domains++] = (unsigned)node;
}

/* As "0-3,8". */
static void
add_listed_nodes(struct topology *found, const char *list)
{
	while (strspn(list, DIGITS) != 0) {
		size_t first = take_number(&list), last = first;

		if (*list == '-') {
			list++;
			last = take_number(&list);
		}
		add_nodes(found, first, last + 1);
		list += *list == ',';
	}
}

static bool
names_nodes(const char *type)
{
	return strncasecmp(type, "nu", 2) == 0 || strncasecmp(type, "no", 2) == 0;
}

/*
 * In "pack:2 numa:4 pu:2" each level splits the one before it. In "pack:2 [numa] pu:2" each package
 * has a node. What stands in parentheses changes no count.
 */
static size_t
count_synthetic_nodes(const char *text)
{
	size_t objects = 1, nodes = 0;

	while (*(text += strspn(text, " \t\n)]")) != '\0') {
		const char *type = text;

		if (*type == '(' || *type == '[') {
			nodes += *type == '[' && names_nodes(type + 1) ? objects : 0;
			text += strcspn(text, *type == '(' ? ")" : "]");
			continue;
		}
		if (strspn(text, DIGITS) == 0)
			text += strcspn(text, ":");
		text += *text == ':';
		objects = min_size(objects * take_number(&text), OS_MAX_NODES);
		nodes += names_nodes(type) ? objects : 0;
	}
	return nodes;
}

static void
ask_kernel(struct topology *found)
{
	uint64_t mask[OS_MAX_NODES / 64] = {};
	char text[128];

	if (conf.numa == NUMA_AUTO && os_allowed_nodes(mask)) {
		for (size_t node = 0; (node = next_bit(mask, node, OS_MAX_NODES, 0)) < OS_MAX_NODES;
		    node++)
			add_nodes(found, node, node + 1);
	} else {
		add_listed_nodes(found,
		    textfile_read(conf.system_root, "/sys/devices/system/node/has_memory", text,
			sizeof(text)));
	}
	if (found->domains > 1 || conf.numa == NUMA_ON) {
		const char *line = textfile_read(conf.system_root,
		    "/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size", text,
		    sizeof(text));
		size_t bytes = take_number(&line);

		found->cache_line = is_power_of_two(bytes) ? (unsigned)bytes : 0;
	}
}

bool
topology_discover(struct topology *found)
{
	const char *synthetic = secure_getenv("HWLOC_SYNTHETIC");
	const char *is_this_system = secure_getenv("HWLOC_THISSYSTEM");

	/* Now, so that no allocation has to open a file for it. */
	topology_cpus();
	if (conf.numa == NUMA_OFF || !conf.extras)
		return false;
	*found = (struct topology){};
	add_nodes(found, 0, synthetic != NULL ? count_synthetic_nodes(synthetic) : 0);
	found->is_real =
	    found->domains == 0 || (is_this_system != NULL && is_this_system[0] == '1');
	if (found->domains == 0)
		ask_kernel(found);
	return found->domains > 1 || (found->domains == 1 && found->cache_line != 0);
}

void
topology_publish(const struct topology *found)
{
	topology = *found;
	atomic_store_explicit(&topology_domain_count, found->domains, memory_order_release);
}

unsigned
topology_cpus(void)
{
	static _Atomic unsigned count;

	if (peek(&count) == 0)
		poke(&count, conf.cpus != 0 ? (unsigned)conf.cpus : os_cpu_count());
	return peek(&count);
}

unsigned
topology_cache_line(void)
{
	return topology.cache_line != 0 ? topology.cache_line : CACHE_LINE;
}

unsigned
topology_current_domain(unsigned turn)
{
	unsigned domains = topology_domains();

	if (domains <= 1)
		return 0;
	if (!topology.is_real)
		return turn % domains;
	unsigned node = os_current_node();

	for (unsigned domain = 0; domain < domains; domain++)
		if (topology.nodes[domain] == node)
			return domain;
	return node % domains;
}

void
topology_place(void *base, size_t bytes, unsigned domain)
{
	if (topology_domains() > 1 && topology.is_real && peek(&topology_places))
		os_prefer_node(base, bytes, topology.nodes[domain]);
}
