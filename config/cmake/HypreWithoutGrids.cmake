# Included by hypre's own project. Leaves out its solvers for structured grids: a third of its build, and none of BoomerAMG.
function(fathom_drop_structured_sources)
  get_target_property(sources HYPRE SOURCES)
  list(FILTER sources EXCLUDE REGEX "(^|/)s?struct_(mv|ls)/[^/]*\\.c$")
  set_target_properties(HYPRE PROPERTIES SOURCES "${sources}")
endfunction()
cmake_language(DEFER CALL fathom_drop_structured_sources)
