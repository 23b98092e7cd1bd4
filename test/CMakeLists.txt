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

# The library with its layers' own names in reach, and its constructor.
add_library(uma_tested INTERFACE)
target_link_libraries(uma_tested INTERFACE uma_internal)
target_link_options(uma_tested INTERFACE LINKER:-u,uma_process_start)

add_library(test_support STATIC support/child.c support/mockfs.c support/proc.c support/random.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA Threads::Threads)
if(UMA_SANITIZE MATCHES "thread|address")
	set(sanitizer_has_malloc ON)
	target_compile_definitions(test_support PUBLIC SANITIZER_HAS_SHADOW=1)
endif()

# uma_check(NAME COMMAND word... [ENV name=value...])
# Registers a command with ctest. The caller's own UMA_CONF does not reach it.
function(uma_check name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENV")
	add_test(NAME ${name} COMMAND ${arg_COMMAND})
	set_tests_properties(${name} PROPERTIES
		TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT "UMA_CONF=;${arg_ENV}")
endfunction()

# uma_test(NAME [SOURCES file...] [LIBS target...] [DEFINES macro...] [ENV ...])
# Builds and registers NAME_test, by default from NAME_test.c and uma_tested.
function(uma_test name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBS;DEFINES;ENV")
	if(NOT arg_SOURCES)
		set(arg_SOURCES ${name}_test.c)
	endif()
	if(NOT arg_LIBS)
		set(arg_LIBS uma_tested)
	endif()
	add_executable(${name}_test ${arg_SOURCES})
	target_compile_definitions(${name}_test PRIVATE ${arg_DEFINES})
	target_link_libraries(${name}_test PRIVATE ${arg_LIBS} test_support)
	uma_check(${name} COMMAND ${name}_test ENV ${arg_ENV})
endfunction()

add_subdirectory(zone)
add_subdirectory(torture)
add_subdirectory(cxx)
add_subdirectory(sandbox)
foreach(name budget cgroup helper huge idle policy_large policy_order policy_pressure policy_reuse
		pressure shard slice)
	uma_test(${name})
endforeach()

if(NOT UMA_SANITIZE)
	uma_test(platform)
	target_link_options(platform_test PRIVATE LINKER:--wrap=mmap,--wrap=madvise,--wrap=syscall
		LINKER:--wrap=prctl,--wrap=sysconf)
	add_subdirectory(fuzz)
	add_subdirectory(model)
	add_subdirectory(package)
endif()

# Or the compiler would fold away the calls under test, and assume their results.
set_source_files_properties(malloc_test.c malloc_glibc_test.c malloc_process_test.c
	footprint_test.c PROPERTIES COMPILE_OPTIONS -fno-builtin)
uma_test(malloc_uma_names SOURCES malloc_test.c DEFINES UMA_NAMES)
if(NOT sanitizer_has_malloc)
	uma_test(malloc LIBS uma_malloc_shared)
	if(UMA_HAVE_GLIBC)
		uma_test(malloc_glibc LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
			DEFINES ZONE_LIBRARY="$<TARGET_FILE:uma_shared>")
	endif()
	uma_test(footprint SOURCES footprint_test.c ../bench/held.c LIBS uma_malloc_shared)
	uma_test(company LIBS uma_malloc_shared ${CMAKE_DL_LIBS})
	uma_test(company_big_tls SOURCES company_test.c LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
		DEFINES BIG_TLS)
	uma_test(malloc_process LIBS uma_malloc_shared)
	uma_test(malloc_process_uma_names SOURCES malloc_process_test.c DEFINES UMA_NAMES)
	add_subdirectory(programs)
	add_subdirectory(debug)
	add_subdirectory(stat)
endif()
add_subdirectory(bench)
add_subdirectory(trace)
