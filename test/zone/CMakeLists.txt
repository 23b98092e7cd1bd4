foreach(subject zone callback keg limit drain smr kmalloc misuse settings shortage thread)
	uma_test(${subject})
endforeach()

# musl has no swapcontext(), and sanitizers lose track of it.
if(UMA_HAVE_GLIBC AND NOT sanitizer_has_malloc)
	uma_test(fiber LIBS uma_shared)
	uma_test(fiber_pic SOURCES fiber_test.c LIBS uma_shared)
	target_compile_options(fiber_pic_test PRIVATE -fPIC)
	# Then the compiler keeps the thread pointer in a register, as it does on aarch64.
	if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
		target_compile_options(fiber_test PRIVATE -mno-tls-direct-seg-refs)
	endif()
endif()

uma_test(numa ENV DOMAINS=2 "HWLOC_SYNTHETIC=numa:2 pu:2")
foreach(domains 4 8)
	uma_check(numa_${domains}_domains COMMAND numa_test
		ENV DOMAINS=${domains} "HWLOC_SYNTHETIC=numa:${domains} pu:2")
endforeach()

set(header_sources headers.c)
if(CMAKE_CXX_COMPILER)
	configure_file(headers.c headers.cc COPYONLY)
	list(APPEND header_sources headers.cc)
endif()
foreach(source ${header_sources})
	foreach(form inline no_inline)
		string(MAKE_C_IDENTIFIER ${source}_${form} name)
		uma_test(${name} SOURCES ${source} LIBS uma_shared
			DEFINES $<$<STREQUAL:${form},no_inline>:UMA_NO_INLINE>)
		set_target_properties(${name}_test PROPERTIES C_EXTENSIONS OFF CXX_EXTENSIONS OFF)
		target_compile_options(${name}_test PRIVATE -pedantic-errors)
	endforeach()
endforeach()

foreach(example connections own_pool packets smr_table)
	uma_test(example_${example} SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/${example}.c
		LIBS uma_shared)
endforeach()
