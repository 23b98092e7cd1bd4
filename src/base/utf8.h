/*
 * utf8.h: users' text, made fit to show.
 */
#ifndef UMA_BASE_UTF8_H
#define UMA_BASE_UTF8_H

enum utf8_controls {
	UTF8_KEEP_CONTROLS,
	UTF8_HIDE_CONTROLS /* For a terminal, which they would steer. */
};

/* Puts a question mark in place of each byte that is not part of a valid, allowed character. */
void utf8_clean(char *text, enum utf8_controls controls);

#endif
