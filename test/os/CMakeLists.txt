uma_test(cgroup)
if(NOT UMA_SANITIZE)
	uma_test(platform)
	target_link_options(platform_test PRIVATE LINKER:--wrap=mmap,--wrap=madvise,--wrap=syscall
		LINKER:--wrap=prctl,--wrap=sysconf)
endif()
add_subdirectory(sandbox)
