target_sources(uma-bench PRIVATE cost.c)

add_library(bench_watch MODULE watch.c)
target_compile_definitions(bench_watch PRIVATE UMA_COMMAND="$<TARGET_FILE:uma_cli>")
bench_helper(watch)
add_dependencies(bench_watch uma_cli)
