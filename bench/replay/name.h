/*
 * name.h: a zone's name, made fit for JSON and for a terminal.
 */
#ifndef REPLAY_NAME_H
#define REPLAY_NAME_H

void name_clean(char *name);

#endif
