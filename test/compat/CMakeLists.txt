if(UMA_HAVE_GLIBC AND NOT sanitizer_has_malloc)
	uma_test(malloc_glibc LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
		DEFINES ZONE_LIBRARY="$<TARGET_FILE:uma_shared>")
	target_compile_options(malloc_glibc_test PRIVATE -fno-builtin)
endif()
if(NOT sanitizer_has_malloc)
	# With the zones first, the heap in use is not in the library that has the names.
	uma_test(jemalloc LIBS -Wl,--no-as-needed uma_shared uma_malloc_shared)
	target_compile_options(jemalloc_test PRIVATE -fno-builtin)
endif()
add_subdirectory(cxx)
