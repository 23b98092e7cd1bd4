add_library(bench_replay STATIC live.c planner.c reader.c replay.c)
target_link_libraries(bench_replay PUBLIC bench_driver)
set_target_properties(bench_replay PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(uma-bench PRIVATE bench_replay)

add_executable(bench_player player.c ../worker/support.c)
bench_helper(player Threads::Threads)
