find_program(SPIN spin)
if(NOT SPIN)
	message(STATUS "Skipping the models: they need spin")
	return()
endif()

# The model must pass, and each variant that follows must end in the violation.
function(uma_model name violation)
	set(check ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${SPIN} ${CMAKE_C_COMPILER}
		${CMAKE_CURRENT_SOURCE_DIR}/${name}.pml)
	uma_check(model_${name} COMMAND ${check})
	foreach(variant ${ARGN})
		string(TOLOWER model_${name}_fails_with_${variant} test)
		uma_check(${test} COMMAND ${check} ${variant} ${violation})
	endforeach()
endfunction()

uma_model(steal "assertion violated" NO_BARRIER NO_SWEEP_BARRIER NO_CLOSED_CHECK NO_RESTORE NO_MAX)
uma_model(limit "invalid end state" NO_BARRIER NO_RECHECK NO_SEQUENCE NO_TIGHT_CHECK
	NO_LOOSEN_WAKE)
uma_model(smr "assertion violated" NO_BARRIER NO_EARLY_LOAD NO_SCAN)
uma_model(recall "assertion violated" NO_CLOSE_UNBOUND NO_HOLDERS NO_CLAIM NO_TRANSIT_WAIT)
uma_model(slot "assertion violated" NO_CLEAR NO_VISITOR_CHECK NO_STRIP_WAIT)
