foreach(subject kmalloc misuse)
	uma_test(${subject})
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
		# Users' programs may be in older standards than the library.
		set_target_properties(${name}_test PROPERTIES
			C_STANDARD 11 C_EXTENSIONS OFF CXX_STANDARD 17 CXX_EXTENSIONS OFF)
		target_compile_options(${name}_test PRIVATE -pedantic-errors)
	endforeach()
endforeach()

foreach(example connections own_pool packets smr_table)
	uma_test(example_${example} SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/${example}.c
		LIBS uma_shared)
endforeach()

foreach(form INLINE NO_INLINE)
	string(TOLOWER kernel_headers_${form} name)
	add_executable(${name}_test kernel/subsystem.c)
	target_include_directories(${name}_test PRIVATE
		${PROJECT_SOURCE_DIR}/include/uma-kernel kernel)
	target_compile_options(${name}_test PRIVATE -nostdinc -ffreestanding -Wcast-qual -Wundef
		$<$<STREQUAL:${form},NO_INLINE>:-DUMA_NO_INLINE>)
	set_target_properties(${name}_test PROPERTIES C_STANDARD 17) # The kernel defines its own bool.
	target_link_libraries(${name}_test PRIVATE uma_shared)
	uma_check(${name} COMMAND ${name}_test ENV UMA_CONF=cpus=3)
endforeach()
