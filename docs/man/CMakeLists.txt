# uma(3) is written by hand. The other pages come from the headers and from `uma --help`.

set(here ${CMAKE_CURRENT_SOURCE_DIR})

# uma_page(NAME SECTION SCRIPT INPUT...)
function(uma_page name section script)
	set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section})
	add_custom_command(OUTPUT ${page} DEPENDS roff.awk ${script} ${ARGN} VERBATIM
		COMMAND awk -v name=${name} -v section=${section} -v version=${PROJECT_VERSION}
			-f ${here}/roff.awk -f ${here}/${script} ${ARGN} > ${page})
	install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
	set(pages ${pages} ${page} PARENT_SCOPE)
endfunction()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/uma/*.h)
list(FILTER headers EXCLUDE REGEX "/cache\\.h$")
foreach(header ${headers})
	get_filename_component(subject ${header} NAME_WE)
	string(REGEX REPLACE "^uma$" zone subject ${subject})
	uma_page(uma_${subject} 3 header.awk ${header})
endforeach()
uma_page(uma 3 template.awk ${here}/uma.3.in)

if(UMA_SANITIZE OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
	message(STATUS "Skipping uma(1) and uma-settings(7): they need to run the command")
else()
	set(help ${CMAKE_CURRENT_BINARY_DIR}/help.txt)
	add_custom_command(OUTPUT ${help} DEPENDS uma_cli COMMAND uma_cli --help > ${help} VERBATIM)
	uma_page(uma 1 template.awk ${help} ${here}/uma.1.in)
	uma_page(uma-settings 7 template.awk ${help} ${here}/uma-settings.7.in)
endif()
add_custom_target(uma_manual ALL DEPENDS ${pages})
