/*
 * library.h: finds the malloc library that belongs with this command.
 */
#pragma once

/* An absolute path, which the caller frees. Exits if there is no library. */
char *library_find(void);
