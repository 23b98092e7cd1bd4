/*
 * settings.c: the public calls on settings, and the same from outside the process.
 */
#include <errno.h>

#include "api/api.h"
#include "conf/conf_keys.h"
#include "observe/divert.h"
#include "observe/mailbox.h"
#include "os/slice.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

int
uma_conf_check(const char *settings, char error[UMA_CONF_ERROR_SIZE])
{
	return conf_parse(&(struct conf){}, settings, CONF_STARTUP, error) ? 0 : EINVAL;
}

/* For `uma set` this runs inside malloc or on a helper, so it may start no thread. */
static void
act_on_settings(void)
{
	reclaim_note_settings();
	divert_note_settings();
}

int
uma_conf_set(const char *settings, char error[UMA_CONF_ERROR_SIZE])
{
	if (!conf_parse(&(struct conf){}, settings, CONF_PROGRAM, error))
		return EINVAL;
	boot_process();
	lock_acquire(&setup_lock, LOCK_SETUP);
	conf_parse(&conf, settings, CONF_PROGRAM, error);
	lock_release(&setup_lock);
	helpers_adjust();
	act_on_settings();
	return 0;
}

/* Settings change under the lock that takes them, so that later ones win. */
static COLD bool
take_order(void)
{
	struct order order;

	lock_acquire(&setup_lock, LOCK_SETUP);
	const bool taken = mailbox_take_locked(&order);
	const bool valid = taken && conf_parse(&(struct conf){}, order.text, CONF_PROCESS, NULL) &&
	    conf_parse(&conf, order.text, CONF_PROCESS, NULL);

	lock_release(&setup_lock);
	if (!taken)
		return false;
	slice_lift();
	/* The program has not asked, and may hold a lock that a callback takes. */
	if (order.kind == ORDER_TRIM)
		reclaim_all(UMA_RECLAIM_DRAIN_CPU, UMA_ANYDOMAIN,
		    this_thread.is_helper ? REACH_ALL_ZONES : REACH_PLAIN_ZONES);
	else
		act_on_settings();
	mailbox_answer(&order, valid);
	return true;
}

void
api_take_orders(void)
{
	while (unlikely(mailbox_has_order()) && take_order())
		continue;
}

const struct uma_conf_key *
uma_conf_key_at(size_t index)
{
	return conf_key(index) != NULL ? &conf_key(index)->text : NULL;
}

const char *
uma_version(void)
{
	return UMA_VERSION;
}
