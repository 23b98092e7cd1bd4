# uma::uma and uma::malloc, for find_package() and for FetchContent alike. They stand for the shared
# libraries, or for the archives if UMA_USE_STATIC_LIBS is set.
function(uma_add_interface_targets)
	if(TARGET uma::uma)
		return()
	endif()
	add_library(uma::uma INTERFACE IMPORTED ${ARGN})
	add_library(uma::malloc INTERFACE IMPORTED ${ARGN})
	# A linker drops a library that no object names, and many programs never name malloc.
	if(UMA_USE_STATIC_LIBS)
		set(kind static)
		set(keep LINKER:--undefined=malloc)
	else()
		set(kind shared)
		set(keep "SHELL:-Wl,--push-state,--no-as-needed \
\"$<TARGET_FILE:uma::malloc_shared>\" -Wl,--pop-state")
	endif()
	set_target_properties(uma::uma PROPERTIES INTERFACE_LINK_LIBRARIES uma::uma_${kind})
	set_target_properties(uma::malloc PROPERTIES
		INTERFACE_LINK_LIBRARIES uma::malloc_${kind} INTERFACE_LINK_OPTIONS "${keep}")
endfunction()
