# The way from the command to the library survives a move of the whole prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

add_executable(uma_cli executable.c library.c main.c program.c record.c run.c)
set_target_properties(uma_cli PROPERTIES OUTPUT_NAME uma)
target_compile_definitions(uma_cli PRIVATE
	LIBRARY_NAME="$<TARGET_SONAME_FILE_NAME:uma_malloc_shared>"
	LIBRARY_RELATIVE_DIR="${bin_to_lib}"
	LIBRARY_INSTALL_DIR="${CMAKE_INSTALL_FULL_LIBDIR}")
target_link_libraries(uma_cli PRIVATE uma_static)
add_dependencies(uma_cli uma_malloc_shared)
install(TARGETS uma_cli)
