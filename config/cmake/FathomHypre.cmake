# The private single-precision hypre behind PCAMGSINGLE: compiled from source by the target fathom_hypre, or prebuilt.
set(FATHOM_HYPRE_SOURCE "" CACHE PATH "Folder or tarball with the source of hypre 2.32 to 3.2")
set(FATHOM_HYPRE_DIR "" CACHE PATH "Prefix of a static, position-independent, single-precision hypre")

function(fathom_check_hypre_version file pattern)
  file(STRINGS ${file} line REGEX "${pattern}" LIMIT_COUNT 1)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${line}")
  if(NOT version OR version VERSION_LESS 2.32 OR version VERSION_GREATER 3.2)
    message(FATAL_ERROR "Fathom needs hypre 2.32 to 3.2, but ${file} has version \"${version}\".")
  endif()
endfunction()

function(fathom_check_prebuilt_hypre)
  set(header ${FATHOM_HYPRE_DIR}/include/HYPRE_config.h)
  if(NOT EXISTS ${header})
    message(FATAL_ERROR "FATHOM_HYPRE_DIR does not name an installed hypre: there is no ${header}.")
  endif()
  fathom_check_hypre_version(${header} "^#define HYPRE_RELEASE_VERSION ")
  file(STRINGS ${header} macros REGEX "^#define HYPRE_")
  list(TRANSFORM macros REPLACE "^#define HYPRE_([A-Z_]+).*" "\\1")
  if(NOT SINGLE IN_LIST macros OR COMPLEX IN_LIST macros)
    set(problem "is not real and in single precision (--enable-single)")
  elseif(SEQUENTIAL IN_LIST macros)
    set(problem "has no MPI")
  elseif(int64 IN_LIST FATHOM_FEATURES AND NOT (MIXEDINT IN_LIST macros OR BIGINT IN_LIST macros))
    set(problem "has 32-bit indices, and PETSc has 64-bit ones (--enable-mixedint)")
  elseif(NOT int64 IN_LIST FATHOM_FEATURES AND (MIXEDINT IN_LIST macros OR BIGINT IN_LIST macros))
    set(problem "has 64-bit indices, and PETSc has 32-bit ones")
  elseif(NOT hypre_library)
    set(problem "has no libHYPRE.a; the symbols of a shared library would clash with those of PETSc's hypre")
  else()
    return()
  endif()
  message(FATAL_ERROR "The hypre in ${FATHOM_HYPRE_DIR} ${problem}.")
endfunction()

# The top folder of hypre's source. A tarball is unpacked once for each content.
function(fathom_unpack_hypre result)
  if(NOT EXISTS ${FATHOM_HYPRE_SOURCE})
    message(FATAL_ERROR "FATHOM_HYPRE_SOURCE is ${FATHOM_HYPRE_SOURCE}, which does not exist.")
  endif()
  set(folder ${FATHOM_HYPRE_SOURCE})
  if(NOT IS_DIRECTORY ${folder})
    file(SHA1 ${FATHOM_HYPRE_SOURCE} sum)
    set(folder ${hypre_prefix}/source-${sum})
    if(NOT EXISTS ${folder})
      file(REMOVE_RECURSE ${hypre_prefix})
      file(ARCHIVE_EXTRACT INPUT ${FATHOM_HYPRE_SOURCE} DESTINATION ${folder}.part)
      file(RENAME ${folder}.part ${folder})
    endif()
  endif()
  file(GLOB found ${folder}/HYPRE.h ${folder}/src/HYPRE.h ${folder}/*/src/HYPRE.h)
  if(NOT found)
    message(FATAL_ERROR "FATHOM_HYPRE_SOURCE is ${FATHOM_HYPRE_SOURCE}, which does not hold hypre's src/HYPRE.h.")
  endif()
  list(GET found 0 header)
  cmake_path(GET header PARENT_PATH src)
  cmake_path(GET src PARENT_PATH top)
  set(${result} ${top} PARENT_SCOPE)
endfunction()

function(fathom_build_hypre top)
  fathom_check_hypre_version(${top}/src/CMakeLists.txt "^set\\(HYPRE_VERSION ")
  set(mixedint OFF)
  if(int64 IN_LIST FATHOM_FEATURES)
    set(mixedint ON)
  endif()
  # The plain compiler, not mpicc: CMake then puts MPI's folder, which may hold the headers of a double-precision
  # hypre, after hypre's own.
  include(ExternalProject)
  # Sums that may be reordered are vectorized, which takes a quarter off the smoothers.
  set(reorder "-fassociative-math -fno-signed-zeros -fno-trapping-math")
  string(SHA1 id ${top})
  ExternalProject_Add(fathom_hypre
    SOURCE_DIR ${top}/src
    PREFIX ${hypre_prefix}/build-${id}
    CMAKE_ARGS --no-warn-unused-cli
      -DCMAKE_INSTALL_PREFIX=${hypre_prefix} -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF
      -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}
      "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS} ${FATHOM_ARCH_FLAG} ${reorder}" -DMPI_C_COMPILER=${MPI_C_COMPILER}
      -DHYPRE_ENABLE_SINGLE=ON -DHYPRE_ENABLE_MIXEDINT=${mixedint} -DHYPRE_ENABLE_FORTRAN=OFF
    # A DESTDIR in the environment is meant for Fathom's own installation.
    INSTALL_COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --install .
    BUILD_BYPRODUCTS ${hypre_library}
    USES_TERMINAL_BUILD ON)
endfunction()

if(FATHOM_HYPRE_DIR AND FATHOM_HYPRE_SOURCE)
  message(FATAL_ERROR "Set FATHOM_HYPRE_DIR or FATHOM_HYPRE_SOURCE, not both.")
elseif(FATHOM_HYPRE_SOURCE)
  set(hypre_prefix ${PROJECT_BINARY_DIR}/hypre)
  set(hypre_library ${hypre_prefix}/lib/libHYPRE.a)
  fathom_unpack_hypre(hypre_top)
  fathom_build_hypre(${hypre_top})
  file(GLOB FATHOM_HYPRE_NOTICES ${hypre_top}/COPYRIGHT ${hypre_top}/LICENSE-* ${hypre_top}/NOTICE)
else()
  add_custom_target(fathom_hypre)
  set(hypre_prefix ${FATHOM_HYPRE_DIR})
  if(FATHOM_HYPRE_DIR)
    find_file(hypre_library libHYPRE.a PATHS ${hypre_prefix}/lib ${hypre_prefix}/lib64 NO_DEFAULT_PATH NO_CACHE)
    fathom_check_prebuilt_hypre()
  endif()
endif()

if(hypre_prefix)
  set(FATHOM_HAVE_HYPRE_SINGLE ON)
  list(APPEND FATHOM_FEATURES amgsingle)
else()
  message(STATUS "Neither FATHOM_HYPRE_SOURCE nor FATHOM_HYPRE_DIR is set: PC type amgsingle will refuse to run")
endif()

# Links hypre into a target, with its symbols hidden. Only `source` sees its headers, ahead of the double-precision
# ones beside PETSc's.
function(fathom_use_hypre target source)
  if(FATHOM_HAVE_HYPRE_SINGLE)
    set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${hypre_prefix}/include)
    target_link_libraries(${target} PRIVATE ${hypre_library})
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,libHYPRE.a)
    add_dependencies(${target} fathom_hypre)
  endif()
endfunction()
