target_sources(uma-bench PRIVATE cost.c)
