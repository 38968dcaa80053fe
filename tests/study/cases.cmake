# Each case is a function of workflow.py, which starts the programs itself, on up to three ranks.
find_program(FATHOM_TEST_PYTHON python3 HINTS /usr/bin DOC "Python for the tests of the workflow")
if(NOT FATHOM_TEST_PYTHON OR NOT FATHOM_BUILD_TUTORIALS)
  message(STATUS "The tests of the workflow are left out: they need python3 and the tutorials")
  return()
endif()

set(script ${CMAKE_CURRENT_LIST_DIR}/workflow.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(STRINGS ${script} cases REGEX "^def test_")
list(TRANSFORM cases REPLACE "^def test_([a-z0-9_]+).*" "\\1")
string(JOIN " " mpiexec ${FATHOM_MPIEXEC})
string(JOIN " " features ${FATHOM_FEATURES})
foreach(case IN LISTS cases)
  add_test(NAME workflow.${case} COMMAND ${FATHOM_TEST_PYTHON} ${script} ${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(workflow.${case} PROPERTIES PROCESSORS 2 TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${FATHOM_TEST_ENVIRONMENT};MPIEXEC=${mpiexec};FEATURES=${features}")
endforeach()
