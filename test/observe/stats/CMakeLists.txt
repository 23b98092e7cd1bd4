uma_test(snapshot LIBS uma_stat_readers uma_tested)

pkg_check_modules(JANSSON QUIET IMPORTED_TARGET jansson>=2.11)
if(NOT JANSSON_FOUND OR UMA_SANITIZE)
	message(STATUS "Skipping the tests of uma stat: they need libjansson-dev, and no sanitizer")
	return()
endif()

function(stat_subject name)
	add_executable(subject_${name} subject.c)
	target_link_libraries(subject_${name} PRIVATE ${ARGN})
endfunction()

stat_subject(shared uma_shared)
stat_subject(both -Wl,--no-as-needed uma_shared uma_malloc_shared)
stat_subject(stripped uma_malloc_static -static -s -Wl,--gc-sections)
add_library(lockless MODULE lockless.c)
add_executable(minimal_zone minimal.c)
target_compile_definitions(minimal_zone PRIVATE FROM_ZONE)
target_link_libraries(minimal_zone PRIVATE uma_static -Wl,--gc-sections)
add_executable(minimal_malloc minimal.c)
target_link_libraries(minimal_malloc PRIVATE uma_malloc_static -static -Wl,--gc-sections)
uma_test(stat LIBS uma_tested PkgConfig::JANSSON
	ENV UMA=$<TARGET_FILE:uma_cli> SHARED=$<TARGET_FILE:subject_shared>
		BOTH=$<TARGET_FILE:subject_both> STRIPPED=$<TARGET_FILE:subject_stripped>
		LOCKLESS=$<TARGET_FILE:lockless> SAVED=${CMAKE_CURRENT_SOURCE_DIR}/saved
		ZONE_ONLY=$<TARGET_FILE:minimal_zone> MALLOC_ONLY=$<TARGET_FILE:minimal_malloc>)
add_dependencies(stat_test
	lockless uma_cli subject_shared subject_both subject_stripped minimal_zone minimal_malloc)
uma_test(control
	ENV UMA=$<TARGET_FILE:uma_cli> BOTH=$<TARGET_FILE:subject_both>
		STRIPPED=$<TARGET_FILE:subject_stripped>)
add_dependencies(control_test uma_cli subject_both subject_stripped)
