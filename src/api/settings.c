/*
 * settings.c: the public calls on settings.
 */
#include <errno.h>

#include "conf/conf_keys.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

int
uma_conf_check(const char *settings, char error[UMA_CONF_ERROR_SIZE])
{
	return conf_parse(&(struct conf){}, settings, CONF_STARTUP, error) ? 0 : EINVAL;
}

int
uma_conf_set(const char *settings, char error[UMA_CONF_ERROR_SIZE])
{
	if (!conf_parse(&(struct conf){}, settings, CONF_PROCESS, error))
		return EINVAL;
	boot_process();
	lock_acquire(&setup_lock, LOCK_SETUP);
	conf_parse(&conf, settings, CONF_PROCESS, error);
	lock_release(&setup_lock);
	reclaim_note_settings();
	return 0;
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
