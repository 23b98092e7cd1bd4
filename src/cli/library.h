/*
 * library.h: finds the malloc library that belongs with this command.
 */
#ifndef CLI_LIBRARY_H
#define CLI_LIBRARY_H

/* An absolute path, which the caller frees. Exits if there is no library. */
char *library_find(void);

#endif
