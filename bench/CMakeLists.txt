if(UMA_SANITIZE)
	message(STATUS "Skipping uma-bench: a sanitizer would bring its own malloc")
	return()
endif()
if(PKG_CONFIG_FOUND)
	pkg_check_modules(BENCH QUIET IMPORTED_TARGET hwloc>=2.5 jansson>=2.11)
endif()
if(NOT BENCH_FOUND)
	message(STATUS "Skipping uma-bench: it needs pkg-config, libhwloc-dev and libjansson-dev")
	return()
endif()

include_directories(. ${PROJECT_SOURCE_DIR}/include)

add_library(bench_rows OBJECT rows.c)
add_library(bench_held OBJECT held.c)
add_library(bench_driver STATIC
	driver/charts.c driver/contender.c driver/cpus.c driver/measure.c driver/options.c
	driver/paths.c driver/plot.c driver/postgres.c driver/prime.c driver/process.c
	driver/reading.c driver/render.c driver/settings.c driver/stats.c driver/suite.c
	driver/sweep.c driver/table.c driver/text.c driver/wording.c
	$<TARGET_OBJECTS:bench_held> $<TARGET_OBJECTS:bench_rows>)
target_include_directories(bench_driver INTERFACE . driver)
target_link_libraries(bench_driver PUBLIC PkgConfig::BENCH m uma_static)
set_target_properties(bench_driver PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(uma-bench driver/main.c)
target_link_libraries(uma-bench PRIVATE bench_driver)
add_dependencies(uma-bench uma_malloc_shared)

# uma-bench finds the rest in the directory "bench" beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
foreach(script catalogue.xsl events.jq hungry.sql index.pl logs.rb objects.py orders.sql proofs.smt2
		sales.awk shop.php sorts.in trees.lua)
	configure_file(programs/${script} ${PROJECT_BINARY_DIR}/bench/programs/${script} COPYONLY)
endforeach()

# Keeps the compiler from removing or merging the calls that are measured. Aligned loops keep an
# unrelated edit from moving the figures.
add_compile_options(-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free
	-fno-builtin-posix_memalign -falign-functions=64 -falign-loops=32 -g)

function(bench_helper name)
	set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
	target_link_libraries(bench_${name} PRIVATE ${ARGN})
	add_dependencies(uma-bench bench_${name})
endfunction()

foreach(name probe bind_mi empty)
	add_library(bench_${name} MODULE preload/${name}.c)
	bench_helper(${name} ${CMAKE_DL_LIBS})
endforeach()
add_executable(bench_identify preload/identify.c)
bench_helper(identify ${CMAKE_DL_LIBS})
add_library(bench_floor SHARED worker/floor.c)
bench_helper(floor)

add_library(bench_team OBJECT worker/support.c worker/team.c)
add_library(bench_peak OBJECT worker/peak.c)
add_subdirectory(lab)
add_subdirectory(debug)
add_subdirectory(profile)
add_subdirectory(replay)
add_subdirectory(shape)
add_subdirectory(stats)

# bench_worker(NAME SOURCES file... [DEFINES macro...] [LIBS target...])
function(bench_worker name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEFINES;LIBS")
	list(TRANSFORM arg_SOURCES PREPEND worker/)
	add_executable(bench_${name} worker/main.c ${arg_SOURCES})
	target_compile_definitions(bench_${name} PRIVATE ${arg_DEFINES})
	bench_helper(${name} bench_team bench_rows Threads::Threads ${arg_LIBS})
endfunction()

set(from_malloc [[SOURCE="source_malloc.h"]])
set(from_zone [[SOURCE="source_zone.h"]])
bench_worker(worker DEFINES ${from_malloc}
	SOURCES calls.c connection_malloc.c footprint.c lifetimes.c locality.c patterns.c pipeline.c
	returns.c stalls.c LIBS bench_held bench_peak)
bench_worker(worker-sized SOURCES sized.c DEFINES ${from_malloc} LIBS ${CMAKE_DL_LIBS})
# Otherwise a function's address may be the worker's own PLT entry.
set_target_properties(bench_worker-sized PROPERTIES POSITION_INDEPENDENT_CODE ON)
bench_worker(worker-shared SOURCES patterns.c DEFINES ${from_malloc} LIBS uma_malloc_shared)
bench_worker(worker-static SOURCES patterns.c DEFINES ${from_malloc} LIBS uma_malloc_static)
bench_worker(worker-zone SOURCES connection_zone.c patterns.c pipeline.c reclaim.c
	DEFINES ${from_zone} [[SCHEME="scheme_smr.h"]] LIBS uma_malloc_shared)
bench_worker(worker-zone-call SOURCES patterns.c
	DEFINES ${from_zone} UMA_NO_INLINE LIBS uma_malloc_shared)

bench_worker(floor-call SOURCES patterns.c LIBS bench_floor
	DEFINES ${from_malloc} FLOOR_OPEN=nothing_open malloc=nothing_malloc free=nothing_free)
bench_worker(floor-faults SOURCES footprint.c LIBS bench_floor bench_held bench_peak
	DEFINES FLOOR_OPEN=bump_open malloc=bump_malloc free=nothing_free)
bench_worker(floor-writes SOURCES calls.c patterns.c LIBS bench_floor DEFINES ${from_malloc}
	FLOOR_OPEN=stack_open malloc=stack_malloc calloc=stack_calloc free=stack_free)
bench_worker(floor-loop SOURCES patterns.c DEFINES [[SOURCE="source_nothing.h"]])

if(CMAKE_CXX_COMPILER)
	bench_worker(worker-c++ SOURCES containers.cc entries.cc DEFINES ${from_malloc})
	target_compile_options(bench_worker-c++ PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
else()
	message(STATUS "Skipping uma-bench's C++ rows: they need a C++ compiler")
endif()

# bench_scheme(NAME MODULE PACKAGE): a rival of SMR, if pkg-config knows MODULE.
function(bench_scheme name module package)
	pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
	if(NOT ${name}_FOUND)
		message(STATUS "Skipping uma-bench's comparison with ${module}: it needs ${package}")
		return()
	endif()
	bench_worker(worker-${name} SOURCES reclaim.c LIBS PkgConfig::${name}
		DEFINES SCHEME="scheme_${name}.h" SCHEME_VERSION="${${name}_VERSION}")
endfunction()

bench_scheme(urcu liburcu-memb liburcu-dev)
bench_scheme(ck ck libck-dev)

bench_worker(worker-mallocx SOURCES defrag.c extended.c LIBS bench_held uma_malloc_shared)
pkg_check_modules(JEMALLOC QUIET IMPORTED_TARGET jemalloc>=5.2)
if(JEMALLOC_FOUND)
	bench_worker(worker-jemalloc SOURCES defrag.c extended.c LIBS bench_held PkgConfig::JEMALLOC)
else()
	message(STATUS "Skipping uma-bench's comparison with mallocx: it needs libjemalloc-dev")
endif()

pkg_check_modules(DPDK QUIET libdpdk>=21.11)
if(DPDK_FOUND)
	bench_worker(worker-dpdk SOURCES patterns.c pipeline.c DEFINES [[SOURCE="source_dpdk.h"]]
		LIBS rte_mempool rte_eal)
	target_include_directories(bench_worker-dpdk SYSTEM PRIVATE ${DPDK_INCLUDE_DIRS})
	target_compile_options(bench_worker-dpdk PRIVATE ${DPDK_CFLAGS_OTHER})
	target_link_directories(bench_worker-dpdk PRIVATE ${DPDK_LIBRARY_DIRS})
else()
	message(STATUS "Skipping uma-bench's comparison with rte_mempool: it needs libdpdk-dev")
endif()
