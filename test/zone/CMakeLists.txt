foreach(subject zone callback limit shard)
	uma_test(${subject})
endforeach()

uma_test(numa ENV DOMAINS=2 "HWLOC_SYNTHETIC=numa:2 pu:2")
foreach(domains 4 8)
	uma_check(numa_${domains}_domains COMMAND numa_test
		ENV DOMAINS=${domains} "HWLOC_SYNTHETIC=numa:${domains} pu:2")
endforeach()
