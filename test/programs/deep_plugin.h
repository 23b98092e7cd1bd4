/*
 * deep_plugin.h: what deep_host, its plug-in and the plug-in's dependency share.
 */
#ifndef PROGRAMS_DEEP_PLUGIN_H
#define PROGRAMS_DEEP_PLUGIN_H

#define DEEP_BLOCKS 10
#define DEEP_SIZE 128

/* Both the host and the plug-in define it. */
const char *deep_owner(void);
/* Takes each block and leaves one of its own. Returns what deep_owner() does there. */
const char *deep_trade(void *blocks[DEEP_BLOCKS]);
/* In the dependency: a block from its constructor. */
extern void *deep_early_block;

#endif
