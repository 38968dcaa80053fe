cmake_minimum_required(VERSION 3.22)
project(Fathom VERSION 0.1.0 DESCRIPTION "Fast solvers and Bayesian inversion for PETSc" LANGUAGES C CXX)

option(FATHOM_NATIVE "Compile the kernels for this machine's instruction set" ON)
option(FATHOM_WERROR "Treat compiler warnings as errors" OFF)
option(FATHOM_SANITIZE "Compile with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FATHOM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FATHOM_BUILD_TUTORIALS "Build the tutorials and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FATHOM_BUILD_PYTHON "Build the Python package, for FATHOM_PYTHON" OFF)
if(PROJECT_SOURCE_DIR STREQUAL PROJECT_BINARY_DIR)
  message(FATAL_ERROR "Build in a folder of its own, as in `cmake -B build`, and remove CMakeCache.txt here.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(FATHOM_NATIVE)
  set(FATHOM_ARCH_FLAG -march=native)
endif()
# For the library's kernels and users' densities alike. Without errno, a repeated exp() is computed once.
set(FATHOM_KERNEL_FLAGS ${FATHOM_ARCH_FLAG} -fno-math-errno)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/config/cmake)
include(GNUInstallDirs)
include(FathomPETSc)
include(FathomKokkos)
set(CMAKE_CXX_STANDARD ${FATHOM_KOKKOS_STANDARD})
if(NOT complex IN_LIST FATHOM_FEATURES)
  include(FathomHypre)
endif()
include(FathomEnvironment)
configure_file(config/FathomDependencies.cmake.in install/FathomDependencies.cmake @ONLY)
include(${PROJECT_BINARY_DIR}/install/FathomDependencies.cmake)
find_path(Random123_INCLUDE_DIR Random123/philox.h HINTS ${Random123_ROOT} ENV Random123_ROOT PATH_SUFFIXES include)
if(NOT Random123_INCLUDE_DIR)
  message(FATAL_ERROR "Random123 was not found. Set Random123_ROOT, or install Debian's librandom123-dev.")
endif()

add_compile_options(-Wall -Wextra $<$<BOOL:${FATHOM_WERROR}>:-Werror>)
if(FATHOM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  list(APPEND FATHOM_FEATURES sanitize)
endif()
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2) # inside a project that names no build type
endif()
# CMake leaves out of an installed file's path the folders below the build folder, where `make` puts PETSc.
set(CMAKE_INSTALL_RPATH ${FATHOM_PETSC_RPATH})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
configure_file(config/config.h.in include/fathom/config.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cxx mat/*.c mat/*.cxx pc/*.c pc/*.cxx tao/*.c)
list(FILTER sources EXCLUDE REGEX "/mat/cyclic/cusolvermg\\.c$") # a module of its own
list(FILTER sources EXCLUDE REGEX "/src/program/[^/]*$")
if(complex IN_LIST FATHOM_FEATURES)
  list(FILTER sources INCLUDE REGEX
    "/(mat/cyclic/[^/]*|src/register\\.c|src/sys/(abi|cards|choice|kernels|memory|processor|protect|sys|traffic)\\.[^/]*)$")
endif()
add_library(fathom SHARED ${sources})
add_library(Fathom::fathom ALIAS fathom)
if(NOT SKBUILD) # a wheel has no links, and would hold three copies
  set_target_properties(fathom PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
set_target_properties(fathom PROPERTIES
  DEBUG_POSTFIX "" # PETSc derives the name of the entry point from that of the file
  C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(fathom
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(fathom SYSTEM PRIVATE ${Random123_INCLUDE_DIR})
target_link_libraries(fathom PUBLIC Fathom::petsc PRIVATE Fathom::kokkos ${CMAKE_DL_LIBS})
# iconv is part of the C library, but the header of a GNU libiconv, such as conda's beside PETSc, hides that one.
find_library(FATHOM_ICONV_LIBRARY iconv HINTS ${FATHOM_PETSC_RPATH})
if(FATHOM_ICONV_LIBRARY)
  target_link_libraries(fathom PRIVATE ${FATHOM_ICONV_LIBRARY})
endif()
# nodelete: Kokkos cannot be started twice, so the library must outlive the dlclose() in PetscFinalize().
# lazy: in a PETSc that lacks a function, the library must load far enough to say why it refuses.
target_link_options(fathom PRIVATE LINKER:-z,nodelete LINKER:-z,lazy)
set_source_files_properties(src/sys/processor.c PROPERTIES COMPILE_OPTIONS "${FATHOM_ARCH_FLAG}")
if(NOT complex IN_LIST FATHOM_FEATURES)
  fathom_use_hypre(fathom pc/amgsingle/boomeramg.c pc/amgsingle/lostrows.c pc/amgsingle/runtime.c
    pc/amgsingle/transfers.c pc/amgsingle/transpose.c)
  include(FathomValues)
  include(FathomProgram)
endif()
include(FathomDense)
if("hdf5" IN_LIST FATHOM_FEATURES)
  fathom_petsc_libraries(hdf5_libraries HDF5_LIB) # PETSc's viewer has no dimension scales, which ArviZ needs
  target_link_libraries(fathom PRIVATE ${hdf5_libraries})
endif()
if("suitesparse" IN_LIST FATHOM_FEATURES)
  fathom_petsc_libraries(suitesparse_libraries SUITESPARSE_LIB) # PETSc does not show the entries of CHOLMOD's factor
  target_link_libraries(fathom PRIVATE ${suitesparse_libraries})
endif()

include(FathomPrograms)
if(FATHOM_BUILD_PYTHON)
  if(complex IN_LIST FATHOM_FEATURES)
    message(FATAL_ERROR "The Python package needs a PETSc with real scalars")
  endif()
  include(FathomPython)
endif()
if(FATHOM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(complex IN_LIST FATHOM_FEATURES)
  add_custom_target(fathom_program VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo "The program and the tutorials need a PETSc with real scalars" COMMAND ${CMAKE_COMMAND} -E false)
elseif(FATHOM_BUILD_TUTORIALS)
  add_subdirectory(tutorials)
  add_subdirectory(benchmarks)
endif()
include(FathomInstall)
