/*
 * mailbox.c: the process's side of the ring of orders.
 */
#include "observe/mailbox.h"

#include "base/lock.h"
#include "observe/stats/format.h"

struct mailbox mailbox;

uint64_t
order_seal(const struct order *order)
{
	return format_checksum(
	    &(struct iovec){ (void *)&order->number, sizeof(*order) - sizeof(order->seal) }, 1);
}

bool
order_is(const struct order *order, uint64_t number)
{
	return order->number == number && order->seal == order_seal(order) &&
	    order->text[ORDER_TEXT_SIZE - 1] == '\0';
}

bool
mailbox_has_order(void)
{
	const uint64_t next = peek(&mailbox.next);
	const volatile struct order *order = &mailbox.orders[next % MAILBOX_PLACES];

	return order->number == next && order->kind != 0;
}

bool
mailbox_take_locked(struct order *order)
{
	ASSERT(lock_is_held(LOCK_SETUP));
	const uint64_t next = peek(&mailbox.next);

	*order = *(const volatile struct order *)&mailbox.orders[next % MAILBOX_PLACES];
	if (!order_is(order, next))
		return false;
	atomic_store(&mailbox.answers[next % MAILBOX_PLACES].taken, order->seal);
	atomic_store(&mailbox.next, next + 1);
	return true;
}

void
mailbox_answer(const struct order *order, bool applied)
{
	struct answer *answer = &mailbox.answers[order->number % MAILBOX_PLACES];

	atomic_store(applied ? &answer->applied : &answer->refused, order->seal);
}
