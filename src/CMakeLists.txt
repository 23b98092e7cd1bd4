# The layers, lowest first. Each calls only those before it.
set(layers base os policy conf pool keg vcpu zone cache reclaim process malloc observe api)
list(TRANSFORM layers APPEND /*.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${layers})
list(REMOVE_ITEM sources os/closed.c)
add_library(uma_objects OBJECT ${sources} compat/bridge.c compat/jemalloc/blocks.c
	compat/jemalloc/controls.c compat/jemalloc/figures.c compat/jemalloc/mallctl.c
	os/closed.c) # Last: see the file.
add_library(uma_libc_objects OBJECT compat/libc/info.c compat/libc/names.c
	compat/libc/displace.c compat/libc/stand_ins.c compat/libc/threads.c compat/symbols.c
	compat/jemalloc/names.c compat/jemalloc/print.c)
add_library(uma_atfork_objects OBJECT compat/libc/atfork.c)

# These are for the shared libraries only.
add_library(uma_symbol_objects OBJECT compat/symbols.c)
add_library(uma_twin_objects OBJECT compat/twin.c)
add_library(uma_relay_objects OBJECT compat/libc/relays.c)
add_library(uma_operator_objects OBJECT compat/libc/operators.c)

foreach(objects uma_objects uma_libc_objects uma_atfork_objects uma_symbol_objects uma_twin_objects
		uma_relay_objects uma_operator_objects)
	set_target_properties(${objects} PROPERTIES
		POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
	target_include_directories(${objects} PRIVATE . ../include)
	target_compile_options(${objects} PRIVATE -fno-plt -fno-lto)
endforeach()
target_compile_definitions(uma_objects PRIVATE UMA_VERSION="${PROJECT_VERSION}")
# Or clang would inline the calls by which an idle copy of the library reaches the one in use,
# and those by which libc's rarer names reach the malloc in use.
set_source_files_properties(api/lifetime.c compat/libc/names.c
	PROPERTIES COMPILE_OPTIONS -fsemantic-interposition)
# Or the compiler could turn the body of calloc into a call to calloc.
target_compile_options(uma_libc_objects PRIVATE -fno-builtin)
# Whatever the libc, malloc is there from the start, and can have the fastest thread-local access.
target_compile_options(uma_libc_objects PRIVATE -ftls-model=initial-exec -DUMA_STATIC_TLS)

# Defines MACRO in SOURCE if HEADER is there. Absence is not cached: it may be installed later.
include(CheckIncludeFile)
function(uma_optional_header header macro source message)
	check_include_file(${header} ${macro})
	if(${macro})
		set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS ${macro})
	else()
		message(STATUS "Skipping ${message}")
		unset(${macro} CACHE)
	endif()
endfunction()

uma_optional_header(valgrind/memcheck.h UMA_HAVE_VALGRIND observe/debug/checker.c
	"support for Valgrind: it needs its headers (valgrind)")

function(uma_version_script library script)
	set(script ${CMAKE_CURRENT_SOURCE_DIR}/${script})
	target_link_options(${library} PRIVATE LINKER:--version-script=${script})
	set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# In an archive, hidden names such as `pool` would still meet the program's, and a constructor in a
# file that nothing calls would be dropped. So it gets one object, in which those names are local.
function(uma_seal objects sealed)
	add_custom_command(OUTPUT ${sealed} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
		COMMAND ${CMAKE_LINKER} -r -d -o ${sealed} $<TARGET_OBJECTS:${objects}>
		COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${sealed}
		COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# uma_library(NAME OBJECT-LIBRARY...)
function(uma_library name)
	add_library(${name}_shared SHARED)
	add_library(${name}_static STATIC)
	set_target_properties(${name}_static PROPERTIES LINKER_LANGUAGE C)
	foreach(objects ${ARGN})
		uma_seal(${objects} lib${name}-${objects}.o)
		target_sources(${name}_shared PRIVATE $<TARGET_OBJECTS:${objects}>)
		target_sources(${name}_static PRIVATE lib${name}-${objects}.o)
	endforeach()
	foreach(library ${name}_shared ${name}_static)
		string(REPLACE uma_malloc malloc public_name ${library})
		set_target_properties(${library} PROPERTIES
			OUTPUT_NAME ${name} EXPORT_NAME ${public_name})
		add_library(uma::${public_name} ALIAS ${library})
		target_include_directories(${library} INTERFACE
			$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
		target_link_libraries(${library} PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
	endforeach()
	# A static program gets no index of its unwind tables otherwise, and backtraces need it.
	target_link_options(${name}_static INTERFACE LINKER:--eh-frame-hdr)
	# Threads run its destructor after dlclose(), and no symbol may be bound inside malloc.
	target_link_options(${name}_shared PRIVATE LINKER:-z,nodelete LINKER:-z,now)
	target_sources(${name}_shared PRIVATE $<TARGET_OBJECTS:uma_twin_objects>)
	target_link_options(${name}_shared PRIVATE LINKER:--hash-style=both LINKER:-z,separate-code)
	set_target_properties(${name}_shared PROPERTIES
		VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
	uma_version_script(${name}_shared package/exports.map)
	install(TARGETS ${name}_shared ${name}_static EXPORT uma
		INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

uma_library(uma uma_objects)
target_sources(uma_shared PRIVATE $<TARGET_OBJECTS:uma_symbol_objects>)
uma_library(uma_malloc uma_objects uma_libc_objects)
target_sources(uma_malloc_shared PRIVATE $<TARGET_OBJECTS:uma_relay_objects>)

# For the command and the tests, which use the layers' own names. It starts no heap unless asked to.
add_library(uma_internal STATIC $<TARGET_OBJECTS:uma_objects>)
set_target_properties(uma_internal PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(uma_internal INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(uma_internal PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h UMA_HAVE_GLIBC)
if(UMA_HAVE_GLIBC)
	target_compile_options(uma_operator_objects PRIVATE -fexceptions)
	target_sources(uma_malloc_shared PRIVATE $<TARGET_OBJECTS:uma_operator_objects>)
	uma_version_script(uma_malloc_shared compat/libc/operators.map)
	target_sources(uma_libc_objects PRIVATE compat/libc/wrappers.c)
	target_sources(uma_malloc_static PRIVATE $<TARGET_OBJECTS:uma_atfork_objects>)
else()
	target_sources(uma_malloc_shared PRIVATE $<TARGET_OBJECTS:uma_atfork_objects>)
endif()
