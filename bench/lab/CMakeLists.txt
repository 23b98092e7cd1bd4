target_sources(uma-bench PRIVATE back_pressure.c bucket_reuse.c experiment.c large_alloc.c
	scaling.c show.c)

# Linked without libuma's malloc, so that the heap under study holds the load and nothing else.
add_executable(bench_lab-load load/block_cache.c load/file_server.c load/lone_bucket.c load/main.c
	load/page_queue.c load/pages.c load/reads_played.c load/reads_threaded.c load/volume.c
	load/many_cpus.c load/tenfold.c)
bench_helper(lab-load bench_team uma_static PkgConfig::BENCH Threads::Threads)
