/*
 * load.h: what the lab's loads are written with. A load runs once, in a process of its own, under
 * the settings in UMA_CONF. It reads its parameters by name and reports its figures by name.
 */
#ifndef BENCH_LAB_LOAD_H
#define BENCH_LAB_LOAD_H

#include <jansson.h>
#include <uma/stats.h>
#include <uma/vcpu.h>

#include "worker/worker.h"

/* uma-bench starts itself with this. It lacks libuma's malloc, so the heap holds only the load. */
#define LOAD_COMMAND "load"

struct lab_load {
	const char *name;
	void (*run)(void);
};

/* Starts the definition of a file's load. Linking the file into uma-bench then adds it. */
#define LOAD(name)                                                                    \
	static void load_run(void);                                                   \
	static const struct lab_load load_entry                                       \
	    __attribute__((used, section("loads"), aligned(8))) = { name, load_run }; \
	static void load_run(void)

/* The value of the last NAME=VALUE on the command line. Ends the process if there is none. */
size_t parameter(const char *name);
/* The position of that value among `words`, which end with NULL. */
unsigned int parameter_choice(const char *name, const char *const *words);
#define PARAMETER_CHOICE(name, ...) \
	parameter_choice(name, (const char *const[]){ __VA_ARGS__, NULL })

/* Where a stream of random numbers starts, by the parameter `seed`. */
uint64_t seed_for(size_t stream);

void report_count(const char *name, uint64_t count);
void report_real(const char *name, double value);
/* Adds [x, y] to the series of that name. */
void report_point(const char *name, double x, double y);

void raise_to(_Atomic uint64_t *greatest, uint64_t value);

/* Free it with uma_snapshot_free(). */
struct uma_snapshot *snapshot(void);
uma_vcpu_t *vcpus_create(size_t count);

/* Runs the load that `words` name, with the parameters that follow. Returns an exit status. */
int load_main(char **words);

#endif
