# What is installed beside the libraries and the command. All of it survives a move of the prefix.

include(uma-interface.cmake)
uma_add_interface_targets(GLOBAL)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/uma ${PROJECT_SOURCE_DIR}/include/uma-kernel
	TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/uma)
write_basic_package_version_file(uma-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT uma NAMESPACE uma:: FILE uma-targets.cmake DESTINATION ${cmake_dir})
install(FILES uma-config.cmake uma-interface.cmake
	${CMAKE_CURRENT_BINARY_DIR}/uma-config-version.cmake DESTINATION ${cmake_dir})

function(uma_pkg_config name description libs)
	set(more_cflags "${ARGN}")
	file(RELATIVE_PATH lib_to_include
		${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
	configure_file(uma.pc.in ${name}.pc @ONLY)
	install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
		DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

uma_pkg_config(uma "${PROJECT_DESCRIPTION}" -luma)
uma_pkg_config(uma-kernel "libuma under the names of FreeBSD's kernel headers" -luma
	" -I\${includedir}/uma-kernel")
# The first flag keeps the archive, and the others the shared library, as in uma-interface.cmake.
uma_pkg_config(uma-malloc "libuma as the program's malloc"
	"-Wl,--undefined=malloc -Wl,--push-state,--no-as-needed -luma_malloc -Wl,--pop-state")

if(NOT PROJECT_IS_TOP_LEVEL)
	return()
endif()

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE
	DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libuma RENAME copyright)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/man man)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libuma)
set(CPACK_PACKAGE_CONTACT "The libuma project")
set(CPACK_PACKAGE_DESCRIPTION "Zones, safe memory reclamation and a malloc to link or preload, with
their headers, manual pages and the uma command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
