/*
 * conf_keys.c: every setting, its default and its meaning. The policy's are in policy/keys.h.
 */
#include "conf/conf_keys.h"

/* clang-format off */
#define UNIT_ 1
#define UNIT_K KIB
#define UNIT_M MIB
#define UNIT_G GIB
#define UNIT_T (1024 * GIB)
#define IS_on true
#define IS_off false
#define SWITCH_VALUE(name, scope, value, help) .name = IS_##value,
#define COUNT_VALUE(name, scope, value, ...) .name = (value),
#define BYTES_VALUE(name, scope, value, unit, ...) .name = (value) * UNIT_##unit,
#define TEXT(name, scope, value, ...) #name "=" #value ","
#define BYTES_TEXT(name, scope, value, unit, ...) #name "=" #value #unit ","

const char *const conf_presets[] = {
	ZONE_POLICY_KEYS(TEXT, TEXT, BYTES_TEXT) HEAP_POLICY_KEYS(TEXT, TEXT, BYTES_TEXT),
	FREEBSD_PRESET,
};

struct conf conf = {
	.policy = { ZONE_POLICY_KEYS(SWITCH_VALUE, COUNT_VALUE, BYTES_VALUE) },
	.heap = { HEAP_POLICY_KEYS(SWITCH_VALUE, COUNT_VALUE, BYTES_VALUE) },
	.keep_free = 32 * MIB, .zone_max = MALLOC_ZONE_MAX,
	.huge_pages = true, .background = true, .watch_pressure = true, .membarrier = true,
	.extras = true, .zone_warnings = true,
	.profile_interval = 512 * KIB, .profile_pace = 2000,
	.checkers = true, .debug_sample = 1, .debug_frames = 16, .debug_quarantine = 16 * MIB,
};

#define KEY(name, field, scope, type, valid, least, most, help) \
	{ { name, valid, help, CONF_##scope == CONF_STARTUP }, CONF_##scope, type, \
	    offsetof(struct conf, field), least, most }
#define SWITCH(field, scope, help) KEY(#field, field, scope, CONF_SWITCH, "on|off", 0, 0, help)
#define SWITCH_KEY(name, scope, value, help) \
	KEY(#name, RECORD.name, scope, CONF_SWITCH, "on|off", 0, 0, help "; default " #value),
#define COUNT_KEY(name, scope, value, least, most, help) \
	KEY(#name, RECORD.name, scope, CONF_COUNT, #least " to " #most, least, most, \
	    help "; default " #value),
#define BYTES_KEY(name, scope, value, unit, most, most_unit, help) \
	KEY(#name, RECORD.name, scope, CONF_BYTES, "a size up to " #most #most_unit, 0, \
	    (most) * UNIT_##most_unit, help "; default " #value #unit),
#define ANY_SIZE "a size such as 512M"

static const struct conf_key keys[] = {
	KEY("memory_limit", memory_limit, PROCESS, CONF_BYTES, "0, or a size from 1M such as 512M",
	    1 * MIB, SIZE_MAX, "hard budget for the resident heap; 0, the default, is none"),
	KEY("keep_free", keep_free, PROCESS, CONF_BYTES, ANY_SIZE, 0, SIZE_MAX / 4,
	    "free memory that may be kept for a few seconds without earning it; default 32M"),
	KEY("hold_free", hold_free, PROCESS, CONF_BYTES, ANY_SIZE, 0, SIZE_MAX / 4,
	    "free pages kept for good, as with mallopt's M_TRIM_THRESHOLD; default 0"),
	SWITCH(background, PROGRAM,
	    "let a threaded process gain a helper thread that gives idle memory back; default on"),
	SWITCH(huge_pages, PROCESS, "ask for huge pages where the heap is dense; default on"),
	SWITCH(watch_pressure, PROCESS,
	    "follow the cgroup's limit and the kernel's pressure signal; default on"),
	SWITCH(zone_warnings, PROCESS, "print zones' warnings at their limits; default on"),
	KEY("cpus", cpus, STARTUP, CONF_COUNT, "0 to 4096", 0, 4096,
	    "CPUs for per-CPU zones and cache bounds; 0, the default, is the machine's"),
	KEY("numa", numa, STARTUP, CONF_CHOICE, "auto|on|off", 0, 0,
	    "a domain for each node (on), or each that the process may use (auto, the default)"),
	SWITCH(membarrier, STARTUP,
	    "interrupt other threads to take their cached items; default on"),
	SWITCH(extras, STARTUP,
	    "make optional system calls; off suits a strict sandbox; default on"),
	KEY("system_root", system_root, STARTUP, CONF_PATH, "a directory, in up to 255 bytes", 0, 0,
	    "where to find proc/ and sys/ for the cgroup, pressure and machine files; default /"),
	KEY("zone_max", zone_max, STARTUP, CONF_BYTES, "a size up to 256K", 0, MALLOC_ZONE_MAX,
	    "largest request that malloc serves from a zone; default 256K"),
	KEY("large", large, STARTUP, CONF_CHOICE, "pool|mmap", 0, 0,
	    "source of larger blocks: the pool (default), or a mapping each"),

	KEY("stats_file", stats_file, STARTUP, CONF_PATH, "a file, in up to 255 bytes", 0, 0,
	    "keep a recent snapshot there for uma stat; %p is the process id; default none"),
	SWITCH(stats_at_exit, STARTUP, "print statistics on stderr at exit; default off"),

	SWITCH(profile, PROCESS, "sample allocations with their stacks, for uma profile; default off"),
	KEY("profile_interval", profile_interval, PROCESS, CONF_BYTES, "a size up to 1G", 0, GIB,
	    "bytes allocated for each sample, on average; 0 takes every allocation; default 512K"),
	KEY("profile_pace", profile_pace, PROCESS, CONF_COUNT, "0 to 1000000", 0, 1000000,
	    "samples a second, beyond which a thread takes fewer; 0 is no bound; default 2000"),
	KEY("sample_seed", sample_seed, STARTUP, CONF_COUNT, "a whole number", 0, SIZE_MAX,
	    "chooses the samples of profile and debug_sample; 0, the default, differs in each run"),

	SWITCH(debug, STARTUP, "catch bad frees, and writes after free or past the end; default off"),
	KEY("debug_sample", debug_sample, STARTUP, CONF_COUNT, "1 to 1000000000", 1, 1000000000,
	    "debug checks one block or item in this many; default 1"),
	KEY("debug_frames", debug_frames, STARTUP, CONF_COUNT, "0 to 64", 0, DEBUG_MAX_FRAMES,
	    "depth of the backtraces that debug keeps; default 16"),
	KEY("debug_quarantine", debug_quarantine, STARTUP, CONF_BYTES, "a size up to 4G", 0, 4 * GIB,
	    "freed blocks that debug keeps from reuse; default 16M"),
	SWITCH(debug_leaks, STARTUP,
	    "turn debug on, and at exit list malloc's unfreed blocks by stack; default off"),
	KEY("report_file", report_file, STARTUP, CONF_PATH, "a file, in up to 255 bytes", 0, 0,
	    "append reports and warnings there; %p is the process id; default stderr"),
	SWITCH(checkers, STARTUP, "show items to AddressSanitizer and Valgrind; default on"),
	KEY("fail_one_in", fail_one_in, STARTUP, CONF_COUNT, "0 to 1000000000", 0, 1000000000,
	    "fail one M_NOWAIT allocation in this many, at random; 0, the default, is none"),
	KEY("fail_seed", fail_seed, STARTUP, CONF_COUNT, "a whole number", 0, SIZE_MAX,
	    "chooses which ones fail; default 0"),
	SWITCH(fail_malloc, STARTUP, "fail_one_in applies to malloc too; default off"),

	KEY("policy", policy, ZONE, CONF_PRESET, "default|freebsd", 0, 0,
	    "sets every key below, before any of them is applied"),
#define RECORD policy
	ZONE_POLICY_KEYS(SWITCH_KEY, COUNT_KEY, BYTES_KEY)
#undef RECORD
#define RECORD heap
	HEAP_POLICY_KEYS(SWITCH_KEY, COUNT_KEY, BYTES_KEY)
};
/* clang-format on */

const struct conf_key *
conf_key(size_t index)
{
	return index < COUNT_OF(keys) ? &keys[index] : NULL;
}
