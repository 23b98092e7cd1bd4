if(NOT TARGET uma-bench)
	return()
endif()

add_library(bench_fake_plain MODULE fake_allocator.c)
add_library(bench_fake_mi MODULE fake_allocator.c)
target_compile_definitions(bench_fake_mi PRIVATE MI_NAMES)

uma_test(bench LIBS bench_driver DEFINES
	BENCH="$<TARGET_FILE:uma-bench>"
	PROBE_LIBRARY="$<TARGET_FILE:bench_probe>"
	EMPTY_LIBRARY="$<TARGET_FILE:bench_empty>"
	PLAIN_LIBRARY="$<TARGET_FILE:bench_fake_plain>"
	MI_LIBRARY="$<TARGET_FILE:bench_fake_mi>")
add_dependencies(bench_test uma-bench bench_fake_plain bench_fake_mi)

uma_test(lab LIBS bench_driver DEFINES BENCH="$<TARGET_FILE:uma-bench>")
add_dependencies(lab_test uma-bench)
