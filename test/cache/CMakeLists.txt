foreach(subject shortage thread)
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
