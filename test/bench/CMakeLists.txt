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

uma_test(vtime LIBS bench_vtime bench_driver)

uma_test(lab LIBS bench_driver DEFINES BENCH="$<TARGET_FILE:uma-bench>")
add_dependencies(lab_test uma-bench)

uma_test(bench_instruments LIBS bench_peak bench_driver DEFINES BENCH="$<TARGET_FILE:uma-bench>"
	SHAPER="$<TARGET_FILE:bench_shaper>" FAULTY_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(bench_instruments_test uma-bench)
foreach(fault HOARDS SPIKES LENDS STALLS DIRTIES FORGETS)
	add_library(bench_${fault} MODULE faulty_allocator.c)
	target_compile_definitions(bench_${fault} PRIVATE FAULT=${fault})
	set_target_properties(bench_${fault} PROPERTIES
		LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
	add_dependencies(bench_instruments_test bench_${fault})
endforeach()
