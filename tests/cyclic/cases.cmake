target_link_libraries(test_cyclic PRIVATE ${FATHOM_LAPACK_LIBRARIES})

# A back end that is missing must be named. A copy of libfathom in a folder of its own has no module beside it.
set(folder ${PROJECT_BINARY_DIR}/runs/test_cyclic.missing)
file(MAKE_DIRECTORY ${folder})
set(missing cusolvermg)
if(NOT scalapack IN_LIST FATHOM_FEATURES)
  list(APPEND missing scalapack)
endif()
foreach(backend IN LISTS missing)
  add_test(NAME test_cyclic.missing_${backend} WORKING_DIRECTORY ${folder} COMMAND sh -c
    [[cp "$1" "./$3.so" && LD_PRELOAD="./$3.so" "$2" -mat_cyclic_backend "$3"]]
    sh $<TARGET_FILE:fathom> $<TARGET_FILE:test_cyclic> ${backend})
  set_tests_properties(test_cyclic.missing_${backend} PROPERTIES TIMEOUT 60 ENVIRONMENT "${FATHOM_TEST_ENVIRONMENT}"
    PASS_REGULAR_EXPRESSION "The back end ${backend} is missing")
endforeach()
