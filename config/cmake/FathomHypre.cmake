# The private single-precision hypre behind PCAMGSINGLE.
set(FATHOM_HYPRE_DIR "" CACHE PATH "Prefix of a static, position-independent, single-precision hypre")
if(FATHOM_HYPRE_DIR)
  set(FATHOM_HAVE_HYPRE_SINGLE ON)
  list(APPEND FATHOM_FEATURES amgsingle)
endif()

# Links hypre into a target. Only `source` sees its headers, ahead of the double-precision ones beside PETSc's.
function(fathom_use_hypre target source)
  if(FATHOM_HAVE_HYPRE_SINGLE)
    set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${FATHOM_HYPRE_DIR}/include)
    target_link_libraries(${target} PRIVATE ${FATHOM_HYPRE_DIR}/lib/libHYPRE.a)
  endif()
endfunction()
