# How programs find what they run with: env.sh for the build folder and for the installed tree, the run-time paths of
# that tree, and FATHOM_RUN_ENVIRONMENT for the tests.

# One thread a rank: threaded BLAS libraries would otherwise start one for each core on every rank.
set(FATHOM_RUN_ENVIRONMENT OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMP_PROC_BIND=false)
# Recent versions of UCX take 0.4 s at every start to hook memory calls, which only RDMA networks and GPUs need.
if(NOT EXISTS /sys/class/infiniband AND EXISTS ${PETSC_PREFIX}/conda-meta AND NOT HAVE_CUDA IN_LIST PETSC_MACROS)
  list(APPEND FATHOM_RUN_ENVIRONMENT UCX_MEM_EVENTS=no)
endif()

function(fathom_write_environment)
  set(folder ${PROJECT_BINARY_DIR}/env)

  # Only MPI's commands go on PATH: its own folder may hold another MPI's too, or all of a conda environment.
  foreach(name mpicc mpicxx mpifort mpiexec)
    string(TOUPPER FATHOM_${name} command)
    if(${command})
      list(JOIN ${command} "' '" words)
      file(GENERATE OUTPUT ${folder}/bin/${name} CONTENT "#!/bin/sh\nexec '${words}' \"$@\"\n" FILE_PERMISSIONS
        OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    endif()
  endforeach()

  # PETSc's own file has no run-time path, and lacks the libm that most of its tutorials call.
  if(EXISTS ${PETSC_LIBDIR}/pkgconfig/PETSc.pc)
    file(READ ${PETSC_LIBDIR}/pkgconfig/PETSc.pc text)
    string(REGEX REPLACE "\n(Libs:[^\n]*)" "\n\\1 -Wl,-rpath,\${libdir} -lm" text "${text}")
    file(GENERATE OUTPUT ${folder}/pkgconfig/PETSc.pc CONTENT "${text}")
  endif()

  set(defaults ${FATHOM_RUN_ENVIRONMENT})
  if(EXISTS ${PETSC_PREFIX}/conda-meta)
    # conda's MPI wrappers call conda's compilers, which need not be installed.
    list(APPEND defaults MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC=gfortran OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=gfortran)
  endif()
  list(TRANSFORM defaults REPLACE "(.*)=(.*)" "export \\1=\"\${\\1:-\\2}\"")
  list(JOIN defaults "\n" defaults)
  set(petsc_dir ${PETSC_DIR})
  if(NOT petsc_dir)
    set(petsc_dir ${PETSC_PREFIX})
  endif()

  set(here "'${PROJECT_BINARY_DIR}'")
  set(library "$fathom_env/lib/libfathom.so")
  set(programs "$fathom_env/bin:")
  if(FATHOM_BUILD_PYTHON AND FATHOM_PYTHON)
    cmake_path(GET FATHOM_PYTHON PARENT_PATH python)
    string(APPEND programs "${python}:")
  endif()
  set(pkgconfig "")
  set(remedy "Build Fathom again.")
  configure_file(config/env.sh.in env.sh @ONLY)

  # The installed tree may be moved, so its env.sh finds itself, as bash and zsh allow.
  set(here [["$(cd "$(dirname "${BASH_SOURCE:-$0}")" >/dev/null && pwd)"]])
  file(RELATIVE_PATH lib ${CMAKE_INSTALL_FULL_DATADIR}/fathom ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH libexec ${CMAKE_INSTALL_FULL_DATADIR}/fathom ${CMAKE_INSTALL_FULL_LIBEXECDIR})
  set(library "$fathom_env/${lib}/libfathom.so")
  file(RELATIVE_PATH bin ${CMAKE_INSTALL_FULL_DATADIR}/fathom ${CMAKE_INSTALL_FULL_BINDIR})
  set(programs "$fathom_env/${bin}:$fathom_env/${libexec}/fathom:")
  set(pkgconfig ":$fathom_env/${lib}/pkgconfig")
  set(remedy "Name its folder with: $fathom_env/use-petsc.sh FOLDER")
  configure_file(config/env.sh.in install/env.sh @ONLY)

  file(RELATIVE_PATH petsc_lib ${petsc_dir} ${PETSC_LIBDIR})
  # A development version has a 0 before its minor number.
  file(GLOB names RELATIVE ${PETSC_LIBDIR} ${PETSC_LIBDIR}/libpetsc.so.3.*)
  list(POP_FRONT names petsc_soname)
  configure_file(config/use-petsc.sh.in install/use-petsc.sh @ONLY)
endfunction()
fathom_write_environment()

# A target that is installed in `folder` looks for its libraries in the tree first: Fathom's, the copy of Kokkos, and
# those behind the link that use-petsc.sh makes.
function(fathom_set_install_rpath target folder)
  file(RELATIVE_PATH lib ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(lib $ORIGIN/${lib})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${lib};${lib}/fathom;${lib}/fathom/petsc;${CMAKE_INSTALL_RPATH}")
endfunction()
