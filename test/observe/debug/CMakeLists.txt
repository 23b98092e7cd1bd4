# The bugs are planted in a program that, like most, is optimised and has no frame pointers.
add_executable(planted planted.c)
target_compile_options(planted PRIVATE -O2 -fomit-frame-pointer -fno-builtin)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
	target_compile_options(planted PRIVATE -fno-omit-frame-pointer) # Backtraces need them there.
endif()
target_link_libraries(planted PRIVATE uma_malloc_shared)
uma_test(debug LIBS Threads::Threads
	DEFINES PLANTED="$<TARGET_FILE:planted>" UMA_COMMAND="$<TARGET_FILE:uma_cli>")
add_dependencies(debug_test planted uma_cli)

if(UMA_SANITIZE)
	return()
endif()

# The checkers meet the ordinary build of the library.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=address)
check_c_source_compiles("int main(void) { return 0; }" UMA_HAVE_ASAN)
if(UMA_HAVE_ASAN)
	add_executable(planted_asan planted.c)
	target_compile_options(planted_asan PRIVATE -O1 -fno-builtin -fsanitize=address)
	target_link_libraries(planted_asan PRIVATE uma_shared -fsanitize=address)
	uma_test(checker_asan SOURCES checker_test.c LIBS Threads::Threads
		DEFINES PLANTED="$<TARGET_FILE:planted_asan>")
	add_dependencies(checker_asan_test planted_asan)
else()
	message(STATUS "Skipping the test with AddressSanitizer: the compiler has no runtime for it")
endif()

find_program(VALGRIND valgrind)
if(VALGRIND)
	add_executable(planted_valgrind planted.c)
	target_compile_options(planted_valgrind PRIVATE -O1 -fno-builtin)
	target_link_libraries(planted_valgrind PRIVATE uma_shared)
	uma_test(checker_valgrind SOURCES checker_test.c LIBS Threads::Threads
		DEFINES PLANTED="$<TARGET_FILE:planted_valgrind>" VALGRIND="${VALGRIND}")
	add_dependencies(checker_valgrind_test planted_valgrind)
else()
	message(STATUS "Skipping the test with Valgrind: it needs valgrind")
endif()
