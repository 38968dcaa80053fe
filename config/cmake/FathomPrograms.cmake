# Builds tests and tutorials, and turns the TEST lines in their sources into CTest cases:
#
#   // TEST name ranks=1,3 requires=hypre,amgsingle fails="text of the error" : -options of the run
#
# Only the name is required. A case passes if it ends with status 0, has read all its options and leaks nothing; with
# `prints="..."` its output must also match that expression. With `fails` it must end with an error, and its output must
# match. A case is skipped if it `requires` what FATHOM_FEATURES lacks, or if it prints "SKIPPED: ". In the options,
# @SOURCE@ is the checkout and @LIBRARY@ is libfathom.so. A Python file has `# TEST` lines, and needs petsc4py in
# FATHOM_PYTHON.

set(FATHOM_KNOWN_FEATURES amgdevice amgsingle complex cusolvermg densecuda device dolfinx gdal guard hdf5 host hypre int64
  kokkos kokkos_kernels mpich mumps openmp petsc4py python sanitize scalapack shared suitesparse tosimplex)
set(FATHOM_TEST_TIMEOUT 180 CACHE STRING "Seconds that a test case may take")
find_program(FATHOM_PYTHON python3 PATHS ${PETSC_PREFIX}/bin NO_DEFAULT_PATH DOC "Python with this PETSc's petsc4py")
if(FATHOM_PYTHON AND FATHOM_BUILD_TESTS)
  execute_process(OUTPUT_VARIABLE modules OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND ${FATHOM_PYTHON} -c
    "from importlib.util import find_spec\nprint(*filter(find_spec, ['petsc4py', 'dolfinx']), sep=';')")
  list(APPEND FATHOM_FEATURES ${modules})
endif()
if(FATHOM_BUILD_PYTHON)
  list(APPEND FATHOM_FEATURES python)
endif()
if(NOT device IN_LIST FATHOM_FEATURES OR kokkos IN_LIST FATHOM_FEATURES)
  list(APPEND FATHOM_FEATURES shared) # PETSc can work on the kernels' memory
endif()
if(NOT device IN_LIST FATHOM_FEATURES)
  list(APPEND FATHOM_FEATURES host)
endif()
if(NOT device IN_LIST FATHOM_FEATURES AND NOT FATHOM_SANITIZE)
  list(APPEND FATHOM_FEATURES guard) # -fathom_memory_guard
endif()
if(PETSC_VERSION VERSION_GREATER_EQUAL 3.25)
  list(APPEND FATHOM_FEATURES tosimplex) # the mesh transform refine_tosimplex
endif()

# Tests run on one node, so MPICH need not probe its networks, and may have more ranks than it has cores.
set(FATHOM_TEST_ENVIRONMENT ${FATHOM_RUN_ENVIRONMENT} UCX_TLS=self,sm
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
if(FATHOM_SANITIZE)
  # Tests preload libraries, and ask for more memory than there is.
  set(supp ${PROJECT_SOURCE_DIR}/config)
  list(APPEND FATHOM_TEST_ENVIRONMENT UBSAN_OPTIONS=print_stacktrace=1
    ASAN_OPTIONS=verify_asan_link_order=0:print_suppressions=0:allocator_may_return_null=1:suppressions=${supp}/asan.supp
    LSAN_OPTIONS=print_suppressions=0:suppressions=${supp}/lsan.supp)
endif()
if(FATHOM_BUILD_TESTS)
  add_library(fathom_yield MODULE config/yield.c)
  target_link_libraries(fathom_yield PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(fathom_yield PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # nproc, unlike CMake, respects a container's set of processors.
  execute_process(COMMAND env -u OMP_NUM_THREADS nproc OUTPUT_VARIABLE FATHOM_CORES OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

# The cases of one source file. The further arguments are the command that runs it.
function(fathom_add_cases target source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  set(always "")
  set(leaks "")
  if(source MATCHES "\\.py$")
    set(always petsc4py)
    string(REPLACE "\n#" "\n//" text "${text}")
  elseif(NOT FATHOM_SANITIZE) # which has a leak check of its own, and should see PETSc's blocks as they are
    set(leaks -malloc_dump)
  endif()
  string(REGEX REPLACE "\n//   +" " " text "${text}") # an indented line continues the one above
  string(REGEX MATCHALL "\n// TEST [^\n]*" lines "${text}")
  foreach(line IN LISTS lines)
    string(REPLACE "\n// TEST " "" line "${line}")
    string(REPLACE "@SOURCE@" "'${PROJECT_SOURCE_DIR}'" line "${line}")
    string(REPLACE "@LIBRARY@" "$<TARGET_FILE:fathom>" line "${line}")
    separate_arguments(words UNIX_COMMAND "${line}")
    list(POP_FRONT words name)
    set(ranks 1)
    set(requires "")
    set(fails "")
    set(prints "")
    while(words)
      list(POP_FRONT words word)
      if(word STREQUAL ":")
        break()
      elseif(word MATCHES "^(ranks|requires)=(.*)")
        string(REPLACE "," ";" ${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
      elseif(word MATCHES "^(fails|prints)=(.*)")
        set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
      else()
        message(FATAL_ERROR "${source}: TEST ${name} has the unknown setting ${word}")
      endif()
    endwhile()
    set(unknown ${requires})
    list(REMOVE_ITEM unknown "" ${FATHOM_KNOWN_FEATURES})
    if(unknown)
      message(FATAL_ERROR "${source}: TEST ${name} requires the unknown feature ${unknown}")
    endif()
    list(APPEND requires ${always})
    list(REMOVE_ITEM requires "" ${FATHOM_FEATURES})
    foreach(n IN LISTS ranks)
      set(case ${target}.${name}.n${n})
      set(folder ${PROJECT_BINARY_DIR}/runs/${case})
      file(MAKE_DIRECTORY ${folder})
      set(launch ${FATHOM_MPIEXEC} -n ${n})
      if(n GREATER FATHOM_CORES)
        list(APPEND launch env LD_PRELOAD=$<TARGET_FILE:fathom_yield>)
      endif()
      # CTest ignores the status of a case whose output it must match, so a shell reports a wrong one.
      if(requires)
        set(command ${CMAKE_COMMAND} -E echo "SKIPPED: this build lacks" ${requires})
      elseif(fails)
        set(command sh -c [["$@" && echo WRONG STATUS]] sh ${launch} ${ARGN} ${words})
      elseif(prints)
        set(command sh -c [["$@" || echo WRONG STATUS]] sh ${launch} ${ARGN} ${words} ${leaks})
      else()
        set(command ${launch} ${ARGN} ${words} ${leaks})
      endif()
      set(faults "WRONG STATUS;[0-9]. [0-9]+ bytes [A-Za-z0-9_]+.. at ;ERROR: AddressSanitizer;: runtime error: ")
      if(NOT fails) # an option that nothing reads does not make the case what its name says
        list(APPEND faults "Option left: name:[^\n]* source: command line")
      endif()
      add_test(NAME ${case} COMMAND ${command} WORKING_DIRECTORY ${folder})
      set_tests_properties(${case} PROPERTIES PROCESSORS ${n} TIMEOUT ${FATHOM_TEST_TIMEOUT}
        ENVIRONMENT "${FATHOM_TEST_ENVIRONMENT}" SKIP_REGULAR_EXPRESSION "SKIPPED: " FAIL_REGULAR_EXPRESSION "${faults}")
      if(fails OR prints)
        set_tests_properties(${case} PROPERTIES PASS_REGULAR_EXPRESSION "${fails}${prints}")
      endif()
    endforeach()
  endforeach()
endfunction()

# fathom_add_programs([PREFIX text] [FOLDER name] [INSTALL])
# One program per C file below the current or the named folder, with the densities of the .kokkos.cxx file of the same
# stem. A .double.c file stands in for a library, and is no program.
function(fathom_add_programs)
  cmake_parse_arguments(arg INSTALL "PREFIX;FOLDER" "" ${ARGN})
  cmake_path(APPEND CMAKE_CURRENT_SOURCE_DIR ${arg_FOLDER} OUTPUT_VARIABLE folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "\\.double\\.c$")
  file(GLOB_RECURSE all_densities CONFIGURE_DEPENDS *.kokkos.cxx)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    cmake_path(REPLACE_EXTENSION source .kokkos.cxx OUTPUT_VARIABLE densities)
    set(target ${arg_PREFIX}${stem})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE Fathom::fathom)
    if(densities IN_LIST all_densities)
      target_sources(${target} PRIVATE ${densities})
      target_link_libraries(${target} PRIVATE Fathom::kokkos)
    endif()
    if(arg_INSTALL)
      fathom_set_install_rpath(${target} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fathom)
      install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fathom OPTIONAL)
    endif()
    if(FATHOM_BUILD_TESTS)
      add_dependencies(${target} fathom_yield)
      fathom_add_cases(${target} ${source} $<TARGET_FILE:${target}>)
    endif()
  endforeach()

  if(FATHOM_BUILD_TESTS)
    file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${folder}/*.py)
    foreach(script IN LISTS scripts)
      cmake_path(GET script STEM stem)
      fathom_add_cases(${arg_PREFIX}${stem} ${script} ${FATHOM_PYTHON} ${script})
    endforeach()
  endif()
endfunction()
