uma_test(sampler LIBS uma_tested m)

if(NOT LIBDW_FOUND OR UMA_SANITIZE)
	message(STATUS "Skipping the tests of uma profile: they need libdw-dev, and no sanitizer")
	return()
endif()

# The leaks are planted in programs that, like most, are optimised and have no frame pointers.
add_compile_options(-O2 -g -fomit-frame-pointer)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
	add_compile_options(-fno-omit-frame-pointer) # Backtraces need them there.
endif()
add_link_options(LINKER:--build-id)

add_executable(leaky leaky.c)
target_link_libraries(leaky PRIVATE uma_malloc_shared)
add_executable(leaky_static leaky.c)
target_compile_definitions(leaky_static PRIVATE IS_STATIC)
target_link_libraries(leaky_static PRIVATE uma_malloc_static -static)
add_library(leaky_module MODULE module.c)
set(programs leaky leaky_static leaky_module)
if(CMAKE_CXX_COMPILER)
	add_executable(leaky_cxx leaky.cc)
	list(APPEND programs leaky_cxx)
	set(cxx LEAKY_CXX=$<TARGET_FILE:leaky_cxx>)
endif()
uma_test(profile LIBS uma_tested m
	ENV UMA=$<TARGET_FILE:uma_cli> LEAKY=$<TARGET_FILE:leaky> MODULE=$<TARGET_FILE:leaky_module>
		LEAKY_STATIC=$<TARGET_FILE:leaky_static> SOURCES=${CMAKE_CURRENT_SOURCE_DIR} ${cxx})
add_dependencies(profile_test uma_cli ${programs})
