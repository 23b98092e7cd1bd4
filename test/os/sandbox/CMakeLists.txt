pkg_check_modules(SECCOMP QUIET IMPORTED_TARGET libseccomp)
if(NOT SECCOMP_FOUND)
	message(STATUS "Skipping the tests in a sandbox: they need libseccomp-dev")
	return()
endif()

add_library(test_filter STATIC filter.c)
target_link_libraries(test_filter PRIVATE PkgConfig::SECCOMP)
add_executable(without_membarrier without_membarrier.c)
target_link_libraries(without_membarrier PRIVATE test_filter)

uma_test(membarrier LIBS uma_tested test_filter)
foreach(subject membarrier limit drain smr)
	uma_check(${subject}_under_a_filter COMMAND without_membarrier $<TARGET_FILE:${subject}_test>)
endforeach()

# A sanitizer's runtime makes calls of its own.
if(NOT UMA_SANITIZE)
	uma_test(strict LIBS uma_tested PkgConfig::SECCOMP)
	add_executable(as_a_service as_a_service.c)
	target_link_libraries(as_a_service PRIVATE PkgConfig::SECCOMP)
	uma_test(service LIBS Threads::Threads DEFINES LAUNCHER="$<TARGET_FILE:as_a_service>")
endif()
