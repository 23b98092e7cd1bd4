/*
 * empty.c: a library that does nothing, to show what preloading alone adds to start-up.
 */
const char uma_bench_empty = 0;
