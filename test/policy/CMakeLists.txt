foreach(subject decision record sameness policy_large policy_order policy_pressure policy_reuse)
	uma_test(${subject})
endforeach()
target_link_options(sameness_test PRIVATE LINKER:--wrap=clock_gettime)
