add_library(bench_replay STATIC live.c planner.c reader.c replay.c virtual.c)
target_link_libraries(bench_replay PUBLIC bench_driver)
set_target_properties(bench_replay PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(uma-bench PRIVATE bench_replay)

add_library(bench_playing OBJECT player.c ../worker/support.c)
add_executable(bench_player zones_malloc.c)
bench_helper(player bench_playing Threads::Threads)
add_executable(bench_player-zone zones_real.c)
bench_helper(player-zone bench_playing uma_malloc_shared)
add_executable(bench_player-virtual virtual_player.c name.c zones_real.c ../worker/support.c
	${PROJECT_SOURCE_DIR}/src/base/utf8.c)
target_include_directories(bench_player-virtual PRIVATE ${PROJECT_SOURCE_DIR}/src)
bench_helper(player-virtual bench_vtime uma_static PkgConfig::BENCH)
