# Or the compiler would fold away the calls under test, and assume their results.
add_compile_options(-fno-builtin)

uma_test(malloc_uma_names SOURCES malloc_test.c DEFINES UMA_NAMES)
if(NOT sanitizer_has_malloc)
	uma_test(malloc LIBS uma_malloc_shared)
	uma_test(malloc_process LIBS uma_malloc_shared)
	uma_test(malloc_process_uma_names SOURCES malloc_process_test.c DEFINES UMA_NAMES)
endif()
