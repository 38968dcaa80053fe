include_directories(${CMAKE_CURRENT_SOURCE_DIR})
include(cyclic/double.cmake)
fathom_add_programs(PREFIX test_)
target_link_libraries(test_cyclic PRIVATE ${FATHOM_LAPACK_LIBRARIES})
target_link_libraries(test_laplace PRIVATE ${PETSC_STATIC_LDFLAGS}) # it calls the LAPACK that PETSc uses
target_link_libraries(test_residency PRIVATE ${CMAKE_DL_LIBS})
include(cyclic/cases.cmake)
include(install/cases.cmake)
include(study/cases.cmake)
