pkg_check_modules(SECCOMP QUIET IMPORTED_TARGET libseccomp)
if(NOT SECCOMP_FOUND)
	message(STATUS "Skipping the tests without membarrier: they need libseccomp-dev")
	return()
endif()

add_library(test_filter STATIC filter.c)
target_link_libraries(test_filter PRIVATE PkgConfig::SECCOMP)
add_executable(without_membarrier without_membarrier.c)
target_link_libraries(without_membarrier PRIVATE test_filter)

uma_test(membarrier LIBS uma_static test_filter)
uma_check(membarrier_refused_from_the_start
	COMMAND without_membarrier $<TARGET_FILE:membarrier_test>)
