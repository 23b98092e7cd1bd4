/*
 * at_exit.h: stats_at_exit. Both calls do nothing unless it is set.
 */
#ifndef UMA_STATS_AT_EXIT_H
#define UMA_STATS_AT_EXIT_H

void stats_at_exit_start(void);
void stats_at_exit_finish(void);

#endif
