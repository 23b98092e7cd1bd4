add_library(torture STATIC life.c model.c storm.c validate.c)
target_link_libraries(torture PUBLIC uma_tested test_support)

add_executable(soak soak.c)
target_link_libraries(soak PRIVATE torture)

set(two_nodes "HWLOC_SYNTHETIC=node:2 pu:2")

uma_test(pool LIBS torture)
# ThreadSanitizer would sleep a second in each child that leaves a thread running.
uma_test(hazard ENV TSAN_OPTIONS=atexit_sleep_ms=0)
if(UMA_HAVE_GLIBC AND NOT sanitizer_has_malloc)
	uma_test(reentry LIBS uma_malloc_shared ${CMAKE_DL_LIBS})
endif()
uma_test(corner ENV UMA_CONF=zone_max=1000 ${two_nodes})

uma_test(storm LIBS torture)
uma_check(storm_on_two_nodes COMMAND storm_test ENV ${two_nodes})
foreach(settings policy=freebsd cpus=32 membarrier=off background=off,keep_free=0
		debug=on,debug_quarantine=0)
	uma_check(storm_with_${settings} COMMAND storm_test ENV UMA_CONF=${settings})
endforeach()

# The rest have one thread.
if(UMA_SANITIZE STREQUAL thread)
	return()
endif()

# The library binds memory only to nodes that it takes for real.
uma_test(fault LIBS torture ENV ${two_nodes} HWLOC_THISSYSTEM=1)

uma_test(calls LIBS torture)
uma_check(calls_on_two_nodes COMMAND calls_test ENV ${two_nodes} UMA_CONF=cpus=32)
foreach(settings
		policy=freebsd
		policy=freebsd,bucket_reuse=on,large=mmap,zone_max=64k
		debug=on
		memory_limit=12M
		bucket_max_items=0
		bucket_max_items=3,zone_max=1000,slab_bytes=0
		membarrier=off,keep_free=0,cpus=24
		extras=off,cached_buckets=0,cached_bytes=0,keep_empty_slabs=on)
	uma_check(calls_with_${settings} COMMAND calls_test ENV UMA_CONF=${settings})
endforeach()
