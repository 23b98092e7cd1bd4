target_sources(uma-bench PRIVATE cost.c)

add_library(bench_asan_options MODULE asan_options.c)
bench_helper(asan_options)
