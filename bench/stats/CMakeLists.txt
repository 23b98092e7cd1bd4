target_sources(uma-bench PRIVATE cost.c)

add_library(bench_watch MODULE watch.c)
target_compile_definitions(bench_watch PRIVATE UMA_COMMAND="$<TARGET_FILE:uma_cli>")
bench_helper(watch)
add_dependencies(bench_watch uma_cli)

# libuma_malloc, from the same sources and options, without the fast path's counter.
add_library(bench_uncounted SHARED)
foreach(objects uma_objects uma_libc_objects uma_twin_objects uma_operator_objects)
	get_target_property(sources ${objects} SOURCES)
	list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
	add_library(uncounted_${objects} OBJECT ${sources})
	foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS C_VISIBILITY_PRESET
			INCLUDE_DIRECTORIES POSITION_INDEPENDENT_CODE)
		get_target_property(value ${objects} ${property})
		if(value)
			set_property(TARGET uncounted_${objects} PROPERTY ${property} ${value})
		endif()
	endforeach()
	target_compile_definitions(uncounted_${objects} PRIVATE UMA_BENCH_UNCOUNTED
		$<$<BOOL:${UMA_HAVE_HWLOC}>:UMA_HAVE_HWLOC>)
	target_sources(bench_uncounted PRIVATE $<TARGET_OBJECTS:uncounted_${objects}>)
endforeach()
target_link_options(bench_uncounted PRIVATE $<TARGET_PROPERTY:uma_malloc_shared,LINK_OPTIONS>)
bench_helper(uncounted Threads::Threads ${CMAKE_DL_LIBS})
