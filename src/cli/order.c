/*
 * order.c: the command's side of the ring in observe/mailbox.h. Commands share no lock, since they
 * may see the process through different mounts of /proc. One that is overwritten posts again.
 */
#include "order.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nudge.h"
#include "os/clock.h"
#include "os/os.h"

#define LOOK_US 2000
#define NUDGE_MS 200
/* How long to wait for it to be taken by a process that can run, or one that cannot; and done. */
#define TAKE_MS 1000
#define STOPPED_MS 50
#define FINISH_MS 30000

enum progress {
	UNPOSTED,
	POSTED,
	TAKEN,
	APPLIED,
	REFUSED
};

struct delivery {
	const struct process *process;
	struct heap_root root;
	struct order order;
	struct mailbox seen;
};

[[noreturn]] static void
fail_as_ended(const struct delivery *delivery)
{
	errx(EXIT_FAILURE, "%s has ended, or has started another program", delivery->process->name);
}

/* `next` is read first, so an order that it has passed shows in the answers. */
static enum progress
look(struct delivery *delivery)
{
	const struct order *order = &delivery->order;
	const struct answer *answer = &delivery->seen.answers[order->number % MAILBOX_PLACES];

	if (!PROCESS_READ(delivery->process, &delivery->seen, delivery->root.mailbox))
		fail_as_ended(delivery);
	if (order->seal == 0)
		return UNPOSTED;
	if (answer->applied == order->seal)
		return APPLIED;
	if (answer->refused == order->seal)
		return REFUSED;
	if (answer->taken == order->seal)
		return TAKEN;
	return delivery->seen.next <= order->number &&
		memcmp(&delivery->seen.orders[order->number % MAILBOX_PLACES], order,
		    sizeof(*order)) == 0
	    ? POSTED
	    : UNPOSTED;
}

/* False if every place has an order that is waiting. */
static bool
post(struct delivery *delivery)
{
	const struct mailbox *seen = &delivery->seen;
	struct order *order = &delivery->order;
	uint64_t number = seen->next;

	while (order_is(&seen->orders[number % MAILBOX_PLACES], number))
		number++;
	if (number - seen->next == MAILBOX_PLACES)
		return false;
	order->number = number;
	order->seal = order_seal(order);
	if (!PROCESS_WRITE(
		delivery->process, &delivery->root.mailbox->orders[number % MAILBOX_PLACES], order))
		fail_as_ended(delivery);
	return true;
}

static enum progress
deliver(struct delivery *delivery, bool is_stopped)
{
	const uint64_t start_ms = clock_real_ms();
	uint64_t nudge_ms = 0;

	for (;; os_sleep(LOOK_US)) {
		enum progress progress = look(delivery);
		const uint64_t waited_ms = clock_real_ms() - start_ms;

		if (progress == UNPOSTED && post(delivery)) {
			nudge_ms = 0;
			continue;
		}
		/* Again and again, since a slow path that was under way may undo it. */
		if (progress < TAKEN && waited_ms >= nudge_ms) {
			nudge(delivery->process, &delivery->root);
			nudge_ms = waited_ms + NUDGE_MS;
			continue;
		}
		if (progress > TAKEN ||
		    waited_ms > (is_stopped                 ? STOPPED_MS
					: progress == TAKEN ? FINISH_MS
							    : TAKE_MS))
			return progress;
	}
}

bool
order_give(struct target *target, enum order_kind kind, const char *text, const char *what)
{
	struct delivery delivery = { .process = &target->process, .order.kind = kind };

	process_allow_writes(&target->process);
	if (remote_read_root(&target->process.remote, target->process.root_address,
		&delivery.root) != VERDICT_GOOD)
		fail_as_ended(&delivery);
	if (getentropy(&delivery.order.author, sizeof(delivery.order.author)) != 0)
		err(EXIT_FAILURE, "no random number");
	memcpy(delivery.order.text, text, strnlen(text, ORDER_TEXT_SIZE - 1));
	const bool is_stopped = process_is_stopped(&target->process);

	switch (deliver(&delivery, is_stopped)) {
	case UNPOSTED:
		errx(EXIT_FAILURE,
		    "%s has %u orders waiting already, and takes them when it next allocates or frees",
		    target->name, MAILBOX_PLACES);
	case REFUSED:
		errx(EXIT_FAILURE, "%s refused %s; use the uma that was built with its libuma",
		    target->name, what);
	case POSTED:
		printf("%s: %s waits %s\n", target->name, what,
		    is_stopped ? "until the process is continued and makes its next call"
			       : "for the process's next call");
		return false;
	case TAKEN:
		printf("%s: %s is under way\n", target->name, what);
		return false;
	case APPLIED:
		break;
	}
	return true;
}
