cmake_minimum_required(VERSION 3.22)
project(Fathom VERSION 0.1.0 DESCRIPTION "Fast solvers and Bayesian inversion for PETSc" LANGUAGES C CXX)

option(FATHOM_NATIVE "Compile the kernels for this machine's instruction set" ON)
option(FATHOM_WERROR "Treat compiler warnings as errors" OFF)
option(FATHOM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FATHOM_BUILD_TUTORIALS "Build the tutorials and benchmarks" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/config/cmake)
include(FathomPETSc)
include(FathomKokkos)
include(FathomHypre)

add_compile_options(-Wall -Wextra $<$<BOOL:${FATHOM_WERROR}>:-Werror>)
configure_file(config/config.h.in include/fathom/config.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cxx mat/*.c mat/*.cxx pc/*.c pc/*.cxx tao/*.c)
add_library(fathom SHARED ${sources})
add_library(Fathom::fathom ALIAS fathom)
set_target_properties(fathom PROPERTIES
  C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(fathom
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fathom PUBLIC Fathom::petsc PRIVATE Fathom::kokkos)
# Kokkos cannot be started twice, so the library must outlive the dlclose() in PetscFinalize().
target_link_options(fathom PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,libHYPRE.a)
if(FATHOM_NATIVE)
  target_compile_options(fathom PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-march=native>)
endif()
fathom_use_hypre(fathom pc/amgsingle/boomeramg.c)

include(FathomPrograms)
if(FATHOM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FATHOM_BUILD_TUTORIALS)
  add_subdirectory(tutorials)
endif()
