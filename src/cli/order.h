/*
 * order.h: gives a process an order, and waits a moment for its answer.
 */
#pragma once

#include "observe/mailbox.h"
#include "target.h"

/*
 * Returns true once the process has carried it out. Otherwise it prints what the order, which is
 * called `what`, is waiting for. Exits if it never will be carried out.
 */
bool order_give(struct target *target, enum order_kind kind, const char *text, const char *what);
