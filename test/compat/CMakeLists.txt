if(UMA_HAVE_GLIBC AND NOT sanitizer_has_malloc)
	uma_test(malloc_glibc LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
		DEFINES ZONE_LIBRARY="$<TARGET_FILE:uma_shared>")
	target_compile_options(malloc_glibc_test PRIVATE -fno-builtin)
endif()
add_subdirectory(cxx)
