foreach(subject policy_large policy_order policy_pressure policy_reuse)
	uma_test(${subject})
endforeach()
