# The host's clang links one of them with this build's library.
if(CMAKE_CROSSCOMPILING OR NOT UMA_HAVE_GLIBC)
	return()
endif()
find_program(CLANG clang-22)
if(CLANG)
	execute_process(COMMAND ${CLANG} -print-runtime-dir
		OUTPUT_VARIABLE runtime_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
	file(GLOB fuzzer_runtime ${runtime_dir}/libclang_rt.fuzzer*.a)
endif()
if(NOT fuzzer_runtime)
	message(STATUS "Skipping the fuzzers: they need clang-22 and its runtime (libclang-rt-22-dev)")
	return()
endif()

# uma_fuzzer(NAME RUNS count SOURCES file... [FLAGS flag...] [DEPENDS target...])
# Builds NAME_fuzzer from NAME.c with clang, whatever compiler builds the rest. The object library
# has the same sources, so it tracks their headers and brings the usual warnings to bear.
function(uma_fuzzer name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" RUNS "SOURCES;FLAGS;DEPENDS")
	list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
	set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c ${arg_SOURCES})
	set(program ${CMAKE_CURRENT_BINARY_DIR}/${name}_fuzzer)
	add_library(${name}_fuzzer_objects OBJECT ${sources})
	target_compile_options(${name}_fuzzer_objects PRIVATE -O0)
	target_include_directories(${name}_fuzzer_objects PRIVATE ${PROJECT_SOURCE_DIR}/bench)
	# AddressSanitizer cannot place a movable program where many address bits are random.
	add_custom_command(OUTPUT ${program}
		COMMAND ${CLANG} -std=gnu23 -g -O1 -D_GNU_SOURCE -no-pie -fsanitize=fuzzer,address,undefined
			-fno-sanitize-recover=all -I${PROJECT_SOURCE_DIR}/include
			-I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/bench
			${sources} ${arg_FLAGS} -o ${program}
		DEPENDS ${arg_DEPENDS} ${name}_fuzzer_objects $<TARGET_OBJECTS:${name}_fuzzer_objects>
		COMMAND_EXPAND_LISTS VERBATIM)
	add_custom_target(fuzz_${name} ALL DEPENDS ${program})
	uma_check(fuzz_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${program} -runs=${arg_RUNS})
endfunction()

uma_fuzzer(settings RUNS 10000 SOURCES src/conf/conf.c src/conf/conf_keys.c src/base/base.c src/base/report.c src/base/utf8.c)
uma_fuzzer(cgroup RUNS 50000 SOURCES src/os/cgroup.c src/os/textfile.c
	FLAGS -Dsyscall=fuzz_syscall)
uma_fuzzer(trace RUNS 2000
	SOURCES bench/replay/live.c bench/replay/planner.c bench/replay/reader.c
	FLAGS -Derrx=fuzz_errx)
# The collector does arithmetic on the other process's addresses, which need not be valid here.
uma_fuzzer(view RUNS 3000 DEPENDS uma_internal
	SOURCES src/cli/remote.c src/cli/saved.c src/observe/stats/collect.c src/observe/stats/kegs.c src/observe/stats/print.c
		src/observe/stats/snapshot.c src/observe/stats/text.c
	FLAGS -DNDEBUG -fno-sanitize=alignment,null,pointer-overflow $<TARGET_FILE:uma_internal>)
