if(NOT TARGET bench_replay)
	return()
endif()

add_executable(recorded recorded.c)
target_compile_options(recorded PRIVATE -fno-builtin)
target_link_libraries(recorded PRIVATE Threads::Threads)
add_executable(zoned zoned.c)
target_link_libraries(zoned PRIVATE uma_shared)
uma_test(trace LIBS bench_replay DEFINES
	RECORDED="$<TARGET_FILE:recorded>"
	ZONED="$<TARGET_FILE:zoned>"
	UMA_COMMAND="$<TARGET_FILE:uma_cli>"
	BENCH="$<TARGET_FILE:uma-bench>"
	ZONE_FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/version-2.trace"
	FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/version-1.trace")
add_dependencies(trace_test recorded zoned uma_cli uma-bench)
