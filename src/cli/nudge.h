/*
 * nudge.h: makes a process look at its mailbox soon, without a signal and at no cost to it before.
 */
#pragma once

#include "process.h"

void nudge(const struct process *process, const struct heap_root *root);
