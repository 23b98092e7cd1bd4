find_program(CLANG clang)
if(CLANG)
	execute_process(COMMAND ${CLANG} -print-runtime-dir
		OUTPUT_VARIABLE runtime_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
	file(GLOB fuzzer_runtime ${runtime_dir}/libclang_rt.fuzzer*.a)
endif()
if(NOT fuzzer_runtime)
	message(STATUS "Skipping the fuzzers: they need clang and its runtime (libclang-rt-dev)")
	return()
endif()

# uma_fuzzer(NAME RUNS count SOURCES file-in-src... [FLAGS flag...])
# Builds NAME_fuzzer from NAME.c with clang, whatever compiler builds the rest. The object library
# has the same sources, so it tracks their headers and brings the usual warnings to bear.
function(uma_fuzzer name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" RUNS "SOURCES;FLAGS")
	list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/)
	set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c ${arg_SOURCES})
	set(program ${CMAKE_CURRENT_BINARY_DIR}/${name}_fuzzer)
	add_library(${name}_fuzzer_objects OBJECT ${sources})
	target_compile_options(${name}_fuzzer_objects PRIVATE -O0)
	# AddressSanitizer cannot place a movable program where many address bits are random.
	add_custom_command(OUTPUT ${program}
		COMMAND ${CLANG} -g -O1 -D_GNU_SOURCE -no-pie -fsanitize=fuzzer,address,undefined
			-fno-sanitize-recover=all -I${PROJECT_SOURCE_DIR}/include
			-I${PROJECT_SOURCE_DIR}/src ${sources} ${arg_FLAGS} -o ${program}
		DEPENDS ${name}_fuzzer_objects $<TARGET_OBJECTS:${name}_fuzzer_objects>
		COMMAND_EXPAND_LISTS VERBATIM)
	add_custom_target(fuzz_${name} ALL DEPENDS ${program})
	uma_check(fuzz_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${program} -runs=${arg_RUNS})
endfunction()

uma_fuzzer(settings RUNS 20000 SOURCES os/conf.c os/conf_keys.c os/report.c)
uma_fuzzer(cgroup RUNS 20000 SOURCES os/cgroup.c os/psi.c os/textfile.c
	FLAGS -Dsyscall=fuzz_syscall)
