# A scenario is one file, which may hold its load too.
target_sources(uma-bench PRIVATE
	bucket_reuse.c
	back_pressure.c
	large_alloc.c
	costs.c
	scaling.c)

target_sources(uma-bench PRIVATE experiment.c show.c load/block_cache.c load/file_server.c
	load/lone_bucket.c load/main.c load/page_queue.c load/pages.c load/reads_played.c
	load/reads.c load/arena.c load/machine.c load/volume.c load/many_cpus.c load/tenfold.c
	$<TARGET_OBJECTS:bench_team>)
add_library(bench_vtime OBJECT vtime.c)
target_link_libraries(uma-bench PRIVATE bench_vtime Threads::Threads)
