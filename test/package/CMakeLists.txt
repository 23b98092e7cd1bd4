# The checks that build consumers take longer, and are in consumers.sh, which CI runs.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${CMAKE_C_COMPILER} ${CMAKE_NM})
if(UMA_HAVE_GLIBC)
	set(malloc_lists "Both\\|libuma_malloc,\\|libuma_malloc on glibc")
else()
	set(malloc_lists "Both\\|libuma_malloc,\\|libuma_malloc on musl")
endif()
uma_check(exports_of_libuma_are_the_documented_names
	COMMAND ${exports} $<TARGET_FILE:uma_shared> Both)
uma_check(exports_of_libuma_malloc_are_the_documented_names
	COMMAND ${exports} $<TARGET_FILE:uma_malloc_shared> ${malloc_lists})
uma_check(archives_define_no_name_that_the_shared_libraries_hide
	COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/archive.sh ${CMAKE_NM}
		$<TARGET_FILE:uma_static> $<TARGET_FILE:uma_shared>
		$<TARGET_FILE:uma_malloc_static> $<TARGET_FILE:uma_malloc_shared>)
