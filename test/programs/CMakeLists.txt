# Whole programs on libuma's malloc: the ways to link it, `uma run`, and other people's software.

function(uma_program name source)
	add_executable(${name} ${source})
	target_compile_options(${name} PRIVATE -fno-builtin)
	target_link_libraries(${name} PRIVATE ${ARGN} Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

set(zones $<TARGET_FILE:uma_shared>)
set(malloc $<TARGET_FILE:uma_malloc_shared>)
set(keep_all -Wl,--no-as-needed)

uma_program(zones_then_malloc one_heap.c ${keep_all} uma_shared uma_malloc_shared)
uma_program(malloc_then_zones one_heap.c ${keep_all} uma_malloc_shared uma_shared)
uma_program(malloc_alone one_heap.c uma_malloc_shared)
uma_program(zones_alone one_heap.c uma_shared)
uma_program(plugin_host plugin_host.c)
uma_check(one_heap_zones_linked_first COMMAND zones_then_malloc)
uma_check(one_heap_malloc_linked_first COMMAND malloc_then_zones)
uma_check(one_heap_zones_opened_later COMMAND malloc_alone ${zones})
uma_check(one_heap_malloc_preloaded COMMAND uma_cli run $<TARGET_FILE:zones_alone>)
uma_check(one_heap_through_either_handle COMMAND zones_then_malloc ${zones} ${malloc})
uma_check(zones_survive_dlclose COMMAND plugin_host ${zones})

# A sanitizer's runtime cannot be linked statically.
if(NOT UMA_SANITIZE)
	uma_program(static static.c uma_malloc_static -static)
	uma_check(static_linking COMMAND static)

	uma_program(probe probe.c)
	uma_program(probe_static probe.c -static)
	uma_program(probe_static_pie probe.c -static-pie)
	set_target_properties(probe_static_pie PROPERTIES POSITION_INDEPENDENT_CODE ON)
	uma_test(cli SOURCES ../cli_test.c
		DEFINES VERSION="${PROJECT_VERSION}" LIB_DIR="${CMAKE_INSTALL_FULL_LIBDIR}"
			LIBRARY_NAME="$<TARGET_SONAME_FILE_NAME:uma_malloc_shared>"
		ENV UMA=$<TARGET_FILE:uma_cli> LIBRARY=$<TARGET_SONAME_FILE:uma_malloc_shared>
			PROBE=$<TARGET_FILE:probe> PROBE_STATIC=$<TARGET_FILE:probe_static>
			PROBE_STATIC_PIE=$<TARGET_FILE:probe_static_pie> CMAKE=${CMAKE_COMMAND}
			BUILD_DIR=${PROJECT_BINARY_DIR} BIN_DIR=${CMAKE_INSTALL_FULL_BINDIR})
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})

function(uma_same_output name)
	if(ARGN MATCHES "([^;]*)-NOTFOUND")
		message(STATUS "Skipping the test same_output_${name}: ${CMAKE_MATCH_1} was not found")
		return()
	endif()
	uma_check(same_output_${name} COMMAND ${here}/same_output.sh $<TARGET_FILE:uma_cli> ${ARGN}
		ENV PYTHONMALLOC=malloc)
endfunction()

find_program(GCC gcc)
find_program(LUA lua5.4)
find_program(PYTHON python3)
find_program(REDIS_CLI redis-cli)
find_program(REDIS_SERVER redis-server)
find_program(SQLITE sqlite3)
uma_same_output(gcc ${GCC} -O2 -D_GNU_SOURCE -S -o - -I${PROJECT_SOURCE_DIR}/include
	-I${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/os/cgroup.c)
uma_same_output(lua ${LUA} ${here}/workload.lua)
uma_same_output(python ${PYTHON} ${here}/workload.py)
uma_same_output(python_in_debug_mode env UMA_CONF=debug=on ${PYTHON} ${here}/workload.py)
uma_same_output(redis ${here}/redis.sh ${REDIS_SERVER} ${REDIS_CLI})
uma_same_output(sqlite ${SQLITE} -bail :memory: ".read '${here}/workload.sql'")

if(CMAKE_CXX_COMPILER)
	uma_program(operators operators.cc)
	uma_program(containers containers.cc)
	uma_same_output(cxx_operators $<TARGET_FILE:operators>)
	uma_same_output(cxx_threads $<TARGET_FILE:containers> threads)
	uma_same_output(cxx_forks $<TARGET_FILE:containers> forks)
else()
	message(STATUS "Skipping the C++ tests: no C++ compiler was found")
endif()
