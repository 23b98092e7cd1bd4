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

# A folder for each layer of src, then the tests of the whole.
foreach(folder os conf policy pool keg vcpu zone cache reclaim malloc observe api compat
		torture bench)
	add_subdirectory(${folder})
endforeach()
if(NOT sanitizer_has_malloc)
	add_subdirectory(programs)
endif()
if(NOT UMA_SANITIZE)
	add_subdirectory(fuzz)
	add_subdirectory(model)
	add_subdirectory(package)
endif()
