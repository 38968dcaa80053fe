# The cuSOLVERMg back end on a test double in place of NVIDIA's libraries. A case loads it with -dll_append.
if(cusolvermg IN_LIST FATHOM_FEATURES)
  fathom_add_cusolvermg(mg_double cyclic/cuda.double.c cyclic/cusolvermg.double.c)
  target_link_libraries(mg_double PRIVATE ${FATHOM_LAPACK_LIBRARIES})
  add_dependencies(fathom_yield mg_double) # which every test needs
endif()
if(HAVE_CUDA IN_LIST PETSC_MACROS)
  list(APPEND FATHOM_FEATURES densecuda)
endif()
if(HAVE_MPICH IN_LIST PETSC_MACROS)
  list(APPEND FATHOM_FEATURES mpich) # it can pretend to run on several nodes
endif()
