# The way from the command to the library survives a move of the whole prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# What uma stat does with bytes that it cannot trust, apart from where they come from.
add_library(uma_stat_readers OBJECT remote.c saved.c)
target_include_directories(uma_stat_readers PUBLIC .. ../../include)

add_executable(uma_cli
	executable.c library.c main.c process.c program.c record.c run.c stat.c target.c watch.c)
target_sources(uma_cli PRIVATE control.c group.c nudge.c order.c profiling.c prometheus.c sum.c)
set_target_properties(uma_cli PROPERTIES OUTPUT_NAME uma)
target_compile_definitions(uma_cli PRIVATE
	LIBRARY_NAME="$<TARGET_SONAME_FILE_NAME:uma_malloc_shared>"
	LIBRARY_RELATIVE_DIR="${bin_to_lib}"
	LIBRARY_INSTALL_DIR="${CMAKE_INSTALL_FULL_LIBDIR}")
target_link_libraries(uma_cli PRIVATE uma_stat_readers uma_internal)
if(PKG_CONFIG_FOUND)
	pkg_check_modules(JANSSON QUIET IMPORTED_TARGET jansson>=2.11)
	pkg_check_modules(LIBDW QUIET IMPORTED_TARGET libdw zlib)
endif()
if(JANSSON_FOUND)
	target_sources(uma_cli PRIVATE json.c)
	target_compile_definitions(uma_cli PRIVATE HAVE_JANSSON)
	target_link_libraries(uma_cli PRIVATE PkgConfig::JANSSON)
else()
	message(STATUS "Skipping uma stat --json: it needs pkg-config and libjansson-dev")
endif()
if(LIBDW_FOUND)
	target_sources(uma_cli PRIVATE profile/command.c profile/heap.c profile/index.c
		profile/objects.c profile/pprof.c profile/show.c profile/symbols.c)
	# The demangler alone, so that the command needs no C++ runtime.
	target_link_libraries(uma_cli PRIVATE PkgConfig::LIBDW supc++ m)
else()
	target_sources(uma_cli PRIVATE profile/absent.c)
	message(STATUS "Skipping uma profile: it needs pkg-config and libdw-dev")
endif()
add_dependencies(uma_cli uma_malloc_shared)
install(TARGETS uma_cli)
