# Finds Kokkos: PETSc's own, else the user's, else the system's. Sets
#   FATHOM_KOKKOS_{INCLUDES,LIBRARIES,STANDARD}  how to build against it
#   FATHOM_KOKKOS_PACKAGE                        the folder of its CMake package, if it is used through one
#   FATHOM_HAVE_DEVICE                           CUDA or HIP, if it has that back end
# The package of a Kokkos with CUDA sends the files that use it through nvcc by itself, with its compiler launcher.
set(FATHOM_DEVICE "" CACHE STRING "CUDA or HIP, to refuse a PETSc or a Kokkos without that device")
set(FATHOM_KOKKOS_STANDARD 17)
if(kokkos IN_LIST FATHOM_FEATURES)
  # PETSc.pc names a Kokkos outside PETSc's prefix only among its private libraries.
  set(prefixes ${PETSC_INCLUDE_DIRS} ${PETSC_STATIC_LIBRARY_DIRS})
  list(TRANSFORM prefixes APPEND /..)
  find_package(Kokkos CONFIG QUIET PATHS ${prefixes} NO_DEFAULT_PATH)
  if(NOT Kokkos_FOUND)
    message(FATAL_ERROR "PETSc has Kokkos, but its KokkosConfig.cmake was not found. Set Kokkos_DIR to its folder.")
  endif()
  set(FATHOM_KOKKOS_STANDARD 20) # as PETSc compiles its own Kokkos code
else()
  find_package(Kokkos CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)
  if(NOT Kokkos_FOUND AND (Kokkos_ROOT OR NOT "$ENV{Kokkos_ROOT}" STREQUAL ""))
    message(FATAL_ERROR "There is no KokkosConfig.cmake below Kokkos_ROOT.")
  elseif(NOT Kokkos_FOUND)
    # Debian's Kokkos is part of Trilinos, and its CMake package has no Kokkos::kokkos.
    find_path(KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
    find_library(KOKKOS_LIBRARY trilinos_kokkoscore)
    if(NOT KOKKOS_INCLUDE_DIR OR NOT KOKKOS_LIBRARY)
      find_package(Kokkos CONFIG QUIET)
    endif()
  endif()
endif()

if(Kokkos_FOUND)
  if(Kokkos_VERSION VERSION_LESS 3.4 OR Kokkos_VERSION VERSION_GREATER_EQUAL 6 OR NOT TARGET Kokkos::kokkoscore)
    message(FATAL_ERROR "${Kokkos_DIR} has Kokkos ${Kokkos_VERSION}; Fathom needs a standalone Kokkos 3.4 to 5.")
  endif()
  get_target_property(kind Kokkos::kokkoscore TYPE)
  if(kind STREQUAL STATIC_LIBRARY)
    message(FATAL_ERROR "The Kokkos of ${Kokkos_DIR} is a static library. Fathom and the programs that use it must "
                        "share one Kokkos: build it with -DBUILD_SHARED_LIBS=ON.")
  endif()
  if(Kokkos_ENABLE_CUDA)
    set(CMAKE_CXX_EXTENSIONS OFF) # nvcc has no -std=gnu++
    set(CMAKE_CXX_COMPILER_LAUNCHER "") # behind another launcher, Kokkos' own does not recognize the compiler
  endif()
  if(Kokkos_DEVICES MATCHES "CUDA|HIP")
    set(FATHOM_HAVE_DEVICE ${CMAKE_MATCH_0})
    list(APPEND FATHOM_FEATURES device)
  endif()
  set(FATHOM_KOKKOS_PACKAGE ${Kokkos_DIR})
  set(FATHOM_KOKKOS_LIBRARIES Kokkos::kokkos)
  message(STATUS "Kokkos ${Kokkos_VERSION} (${Kokkos_DEVICES}) in ${Kokkos_DIR}")
elseif(KOKKOS_INCLUDE_DIR AND KOKKOS_LIBRARY)
  set(FATHOM_KOKKOS_INCLUDES ${KOKKOS_INCLUDE_DIR})
  set(FATHOM_KOKKOS_LIBRARIES ${KOKKOS_LIBRARY})
  message(STATUS "Kokkos in ${KOKKOS_LIBRARY}")
else()
  message(FATAL_ERROR "Kokkos was not found. Set Kokkos_ROOT, or install Debian's libtrilinos-kokkos-dev.")
endif()

# A conda PETSc runs with conda's C++ library, and may need more of it than the compiler's own has.
if(EXISTS ${PETSC_PREFIX}/conda-meta AND EXISTS ${PETSC_LIBDIR}/libstdc++.so.6)
  list(APPEND FATHOM_KOKKOS_LIBRARIES ${PETSC_LIBDIR}/libstdc++.so.6)
endif()

if(FATHOM_DEVICE AND NOT FATHOM_DEVICE IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "FATHOM_DEVICE is ${FATHOM_DEVICE}, but Kokkos has no such back end. docs/gpu.md says how to "
                      "configure a PETSc for it.")
elseif(FATHOM_DEVICE AND NOT kokkos_kernels IN_LIST FATHOM_FEATURES)
  message(FATAL_ERROR "FATHOM_DEVICE is ${FATHOM_DEVICE}, but PETSc has no Kokkos Kernels, so its vectors would stay "
                      "on the host. Clear FATHOM_DEVICE to run Fathom's kernels alone on the device.")
endif()
