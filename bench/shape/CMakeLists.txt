target_sources(uma-bench PRIVATE judge.c verdict.c)

add_executable(bench_shaper blocks.c plan.c play.c)
# The allocator's calls to madvise() must reach the one in play.c.
set_target_properties(bench_shaper PROPERTIES ENABLE_EXPORTS ON)
bench_helper(shaper bench_team bench_held bench_peak Threads::Threads)
