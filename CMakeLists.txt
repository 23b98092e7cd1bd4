cmake_minimum_required(VERSION 4.4)
project(uma VERSION 0.2.0 LANGUAGES C
	DESCRIPTION "FreeBSD's UMA zone allocator for Linux userspace")

if(NOT (CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16) AND
		NOT (CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
	message(FATAL_ERROR "libuma needs GCC 16 or Clang 22, but ${CMAKE_C_COMPILER} is "
		"${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
endif()

option(UMA_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(UMA_BENCH "Build uma-bench" ${PROJECT_IS_TOP_LEVEL})
option(UMA_WERROR "Treat warnings as errors" OFF)
set(UMA_SANITIZE "" CACHE STRING "Build with -fsanitize=<this>: thread, undefined or address")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
	set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckLanguage)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

if(UMA_TESTS OR UMA_BENCH)
	check_language(CXX)
	if(CMAKE_CXX_COMPILER)
		enable_language(CXX)
	endif()
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow
	"$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
	$<$<BOOL:${UMA_WERROR}>:-Werror>)
# Valgrind 3.19 cannot read clang's DWARF 5.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-fdebug-default-version=4>)
if(UMA_SANITIZE)
	add_compile_options(-g -fsanitize=${UMA_SANITIZE} -fno-sanitize-recover=all)
	add_link_options(-fsanitize=${UMA_SANITIZE})
endif()

add_subdirectory(src)
add_subdirectory(src/cli)
add_subdirectory(src/package)
if(UMA_TESTS)
	enable_testing()
endif()
if(UMA_BENCH)
	add_subdirectory(bench)
endif()
if(UMA_TESTS)
	add_subdirectory(test)
endif()
