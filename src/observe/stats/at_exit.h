/*
 * at_exit.h: stats_at_exit. Both calls do nothing unless it is set.
 */
#pragma once

void stats_at_exit_start(void);
void stats_at_exit_finish(void);
