if(NOT CMAKE_CXX_COMPILER)
	return()
endif()

uma_test(cxx_header SOURCES header_test.cc)

if(sanitizer_has_malloc OR NOT UMA_HAVE_GLIBC)
	return()
endif()

# Or the compiler would fold away the calls under test.
add_compile_options(-fno-builtin $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)

add_library(replacement SHARED replacement.cc)
add_executable(forms_replaced_by_program forms.cc replacement.cc)
add_executable(forms_replaced_by_library forms.cc)
target_link_libraries(forms_replaced_by_program PRIVATE uma::malloc)
target_link_libraries(forms_replaced_by_library PRIVATE uma::malloc replacement)
uma_check(operators_replaced_by_the_program_get_every_form COMMAND forms_replaced_by_program)
uma_check(operators_replaced_by_a_later_library_get_every_form COMMAND forms_replaced_by_library)

# A sanitizer's runtime brings libstdc++ with it.
if(UMA_SANITIZE)
	return()
endif()
add_library(cxx_plugin MODULE plugin.cc)
add_executable(c_host c_host.c)
target_link_libraries(c_host PRIVATE uma::malloc ${CMAKE_DL_LIBS})
uma_check(operators_throw_in_a_plugin_of_a_c_program COMMAND c_host $<TARGET_FILE:cxx_plugin>)

add_library(cxx_plugin_with_new MODULE forms.cc replacement.cc)
uma_check(operators_replaced_by_a_local_plugin_get_every_form
	COMMAND c_host $<TARGET_FILE:cxx_plugin_with_new>)

# The runtime under another soname, as Python's wheels carry it.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
	OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
set(renamed ${CMAKE_CURRENT_BINARY_DIR}/libvendor.so.6)
add_custom_command(OUTPUT ${renamed} VERBATIM
	COMMAND sed "s/libstdc++\\.so\\.6/libvendor.so.6/g" ${runtime} > ${renamed})
add_library(cxx_plugin_renamed MODULE plugin.cc ${renamed})
set_target_properties(cxx_plugin_renamed PROPERTIES BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(cxx_plugin_renamed PRIVATE LINKER:--no-as-needed,${renamed},--as-needed)
uma_check(operators_throw_in_a_runtime_of_another_name
	COMMAND c_host $<TARGET_FILE:cxx_plugin_renamed>)

set(malloc $<TARGET_FILE:uma_malloc_shared>)
add_library(one_heap_object OBJECT one_heap.cc)
set_target_properties(one_heap_object PROPERTIES POSITION_INDEPENDENT_CODE ON)

# one_heap(NAME LIBRARY...)
function(one_heap name)
	add_executable(${name} $<TARGET_OBJECTS:one_heap_object>)
	target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
endfunction()

one_heap(without_a_peer)
foreach(peer jemalloc tcmalloc_minimal mimalloc)
	find_library(PEER_${peer} ${peer})
	set(library ${PEER_${peer}})
	if(NOT library)
		message(STATUS "Skipping the tests beside ${peer}: it was not found")
		continue()
	endif()
	one_heap(with_${peer} ${library})
	one_heap(archive_with_${peer} uma::malloc_static ${library} -rdynamic -Wl,-z,now)
	uma_check(one_heap_with_${peer}_preloaded_behind
		COMMAND without_a_peer libuma ENV LD_PRELOAD=${malloc}:${library})
	uma_check(one_heap_with_${peer}_preloaded_ahead
		COMMAND without_a_peer other ENV LD_PRELOAD=${library}:${malloc})
	uma_check(one_heap_with_${peer}_linked COMMAND with_${peer} libuma ENV LD_PRELOAD=${malloc})
	uma_check(one_heap_with_${peer}_and_the_archive COMMAND archive_with_${peer} libuma)
	uma_check(operators_replaced_beside_${peer}_get_every_form
		COMMAND forms_replaced_by_library ENV LD_PRELOAD=${malloc}:${library})
endforeach()
# It brings no runtime, so its new is all that the program starts with.
if(PEER_mimalloc)
	uma_check(operators_throw_in_a_plugin_beside_mimalloc
		COMMAND c_host $<TARGET_FILE:cxx_plugin> ENV LD_PRELOAD=${malloc}:${PEER_mimalloc})
endif()
