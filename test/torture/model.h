/*
 * model.h: random calls on the whole API, from one thread on several virtual CPUs, checked against
 * a model of what the caller holds.
 */
#ifndef TORTURE_MODEL_H
#define TORTURE_MODEL_H

#include "os/os.h"
#include "support/random.h"

struct model_options {
	size_t steps;
	size_t steps_per_validation;
	/* Says which system calls fail, or is NULL. Not asked where a failure would abort. */
	bool (*fault)(enum os_call call);
};

/* Ends the process at the first difference. Frees everything before it returns. */
void model_run(struct random *random, const struct model_options *options);

#endif
