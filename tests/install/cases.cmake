# Each case is a function of run.sh.
set(cases wheel package processor portable fetchcontent refusals steps)
set(environment ${FATHOM_TEST_ENVIRONMENT} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
  Kokkos_DIR=${FATHOM_KOKKOS_PACKAGE} Random123_ROOT=${Random123_INCLUDE_DIR})
foreach(case IN LISTS cases)
  add_test(NAME install.${case} COMMAND ${CMAKE_CURRENT_LIST_DIR}/run.sh ${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(install.${case} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endforeach()
set_tests_properties(install.package install.wheel PROPERTIES PROCESSORS 2)
set_tests_properties(install.portable PROPERTIES TIMEOUT 1800)
