if(PKG_CONFIG_FOUND)
	pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
endif()
if(NOT CMOCKA_FOUND)
	message(STATUS "Skipping the tests: they need pkg-config and cmocka (libcmocka-dev)")
	return()
endif()

set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src .)

add_library(test_support STATIC support/child.c support/memory.c support/mockfs.c support/random.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA Threads::Threads)
if(UMA_SANITIZE MATCHES "thread|address")
	set(sanitizer_has_malloc ON)
	target_compile_definitions(test_support PUBLIC SANITIZER_HAS_SHADOW=1)
endif()

# uma_check(NAME COMMAND word... [ENV name=value...] [TIMEOUT seconds])
# Registers a command with ctest. The caller's own UMA_CONF does not reach it.
function(uma_check name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" TIMEOUT "COMMAND;ENV")
	if(NOT arg_TIMEOUT)
		set(arg_TIMEOUT 120)
	endif()
	add_test(NAME ${name} COMMAND ${arg_COMMAND})
	set_tests_properties(${name} PROPERTIES
		TIMEOUT ${arg_TIMEOUT} ENVIRONMENT "UMA_CONF=;${arg_ENV}")
endfunction()

# uma_test(NAME [SOURCES file...] [LIBS target...] [DEFINES macro...] [ENV ...] [TIMEOUT ...])
# Builds and registers NAME_test, by default from NAME_test.c and uma_static.
function(uma_test name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" TIMEOUT "SOURCES;LIBS;DEFINES;ENV")
	if(NOT arg_SOURCES)
		set(arg_SOURCES ${name}_test.c)
	endif()
	if(NOT arg_LIBS)
		set(arg_LIBS uma_static)
	endif()
	add_executable(${name}_test ${arg_SOURCES})
	target_compile_definitions(${name}_test PRIVATE ${arg_DEFINES})
	target_link_libraries(${name}_test PRIVATE ${arg_LIBS} test_support)
	uma_check(${name} COMMAND ${name}_test ENV ${arg_ENV} TIMEOUT ${arg_TIMEOUT})
endfunction()

uma_test(cgroup)

if(NOT UMA_SANITIZE)
	add_subdirectory(model)
endif()

# Or the compiler would fold away the calls under test, and assume their results.
set_source_files_properties(malloc_test.c malloc_glibc_test.c malloc_process_test.c
	PROPERTIES COMPILE_OPTIONS -fno-builtin)
uma_test(malloc_uma_names SOURCES malloc_test.c DEFINES UMA_NAMES)
if(NOT sanitizer_has_malloc)
	uma_test(malloc LIBS uma_malloc_shared)
	uma_test(malloc_glibc LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
		DEFINES ZONE_LIBRARY="$<TARGET_FILE:uma_shared>")
	uma_test(malloc_process LIBS uma_malloc_shared)
	uma_test(malloc_process_uma_names SOURCES malloc_process_test.c DEFINES UMA_NAMES)
	add_subdirectory(programs)
	add_subdirectory(debug)
endif()
add_subdirectory(bench)
