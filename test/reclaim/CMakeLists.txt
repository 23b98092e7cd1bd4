foreach(subject budget drain helper idle pressure slice)
	uma_test(${subject})
endforeach()

if(NOT sanitizer_has_malloc)
	uma_test(footprint SOURCES footprint_test.c ${PROJECT_SOURCE_DIR}/bench/held.c
		LIBS uma_malloc_shared)
	target_compile_options(footprint_test PRIVATE -fno-builtin)
	uma_test(threads LIBS uma_malloc_shared ${CMAKE_DL_LIBS})
	uma_test(threads_big_tls SOURCES threads_test.c LIBS uma_malloc_shared ${CMAKE_DL_LIBS}
		DEFINES BIG_TLS)
endif()
