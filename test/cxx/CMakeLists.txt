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
