/*
 * conf.h: the settings in force.
 */
#pragma once

#include <uma/conf.h>

#include "policy/policy.h"

#define CONF_PATH_SIZE 256
#define DEBUG_MAX_FRAMES 64u
#define MALLOC_ZONE_MAX (256 * KIB)

enum conf_large {
	LARGE_POOL,
	LARGE_MMAP
};
enum conf_numa {
	NUMA_AUTO,
	NUMA_ON,
	NUMA_OFF
};

/* Written under LOCK_SETUP and read without it: any mix of old and new fields is valid. */
struct conf {
	struct policy policy; /* For new zones. */
	struct heap_policy heap;
	size_t memory_limit;
	size_t keep_free, hold_free;
	size_t zone_max;
	size_t cpus;
	unsigned large; /* enum conf_large */
	unsigned numa;  /* enum conf_numa */
	bool huge_pages;
	bool background;
	bool watch_pressure;
	bool membarrier;
	bool extras;
	bool zone_warnings;
	bool stats_at_exit;
	bool profile;
	bool debug;
	bool debug_leaks;
	bool checkers;
	bool fail_malloc;
	size_t profile_interval, profile_pace, sample_seed;
	size_t debug_sample, debug_frames, debug_quarantine;
	size_t fail_one_in, fail_seed;
	char system_root[CONF_PATH_SIZE];
	char stats_file[CONF_PATH_SIZE];
	char report_file[CONF_PATH_SIZE];
};

/* Who gives a setting. Each may give those of the ones before it. */
enum conf_scope {
	CONF_ZONE,
	CONF_KEG, /* A zone with slabs of its own. */
	CONF_PROCESS,
	CONF_PROGRAM, /* Its own call, outside malloc. */
	CONF_STARTUP
};

extern HIDDEN struct conf conf;

/* Applies UMA_CONF, reporting and skipping each bad setting. */
void conf_load(void);
/* Applies `settings` to `target` up to the first bad one, which `error`, or NULL, describes. */
bool conf_parse(struct conf *target, const char *settings, enum conf_scope scope,
    char error[UMA_CONF_ERROR_SIZE]);
