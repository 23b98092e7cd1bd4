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

uma_program(fork_order fork_order.c uma_malloc_shared)
uma_check(early_fork_handlers_may_wait_for_an_allocation COMMAND fork_order)

function(uma_shared_library name source)
	add_library(${name} SHARED ${source})
	target_compile_options(${name} PRIVATE -fno-builtin)
	target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

if(UMA_HAVE_GLIBC AND NOT UMA_SANITIZE)
	uma_shared_library(deep_dependency deep_dependency.c)
	uma_shared_library(deep_plugin deep_plugin.c deep_dependency -Wl,-z,lazy)
	uma_shared_library(late_lock late_lock.c ${CMAKE_DL_LIBS})
	uma_shared_library(mock_peer mock_peer.c)
	uma_shared_library(mock_peer_user mock_peer.c -Wl,-z,now)
	target_compile_definitions(mock_peer_user PRIVATE MOCK_PEER_USER)
	set(shared uma_malloc_shared)
	set(archive -Wl,-u,malloc uma_malloc_static)
	foreach(kind shared archive)
		set(library ${${kind}})
		uma_program(deep_host_${kind} deep_host.c ${library} -rdynamic -Wl,--enable-new-dtags)
		set_target_properties(deep_host_${kind} PROPERTIES BUILD_RPATH $ORIGIN)
		uma_program(late_lock_${kind} late_lock_host.c ${keep_all} ${library} late_lock)
		uma_check(one_heap_with_a_deepbind_plugin_${kind} COMMAND deep_host_${kind})
		uma_check(fork_lets_libc_allocate_under_its_last_locks_${kind} COMMAND late_lock_${kind})
	endforeach()
	uma_program(beside_mock_peer one_heap.c ${keep_all} uma_malloc_shared mock_peer mock_peer_user)
	uma_check(one_heap_with_a_peer_that_has_strdup COMMAND beside_mock_peer)
	uma_program(own_malloc own_malloc.c uma_malloc_shared)
	uma_check(a_program_may_wrap_malloc COMMAND own_malloc)

	uma_program(fork_order_archive fork_order.c ${archive})
	uma_check(early_fork_handlers_may_wait_with_the_archive COMMAND fork_order_archive)
	uma_program(late_lock_static "late_lock_host.c;late_lock.c" ${archive} -static
		-Wl,--wrap=_IO_popen,--wrap=__register_atfork)
	target_compile_definitions(late_lock_static PRIVATE STATIC)
	uma_check(fork_lets_libc_allocate_under_its_last_locks_static COMMAND late_lock_static)
endif()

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
