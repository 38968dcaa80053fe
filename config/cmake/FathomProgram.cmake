# The program `fathom`, and the scripts in lib/fathom that the library runs.
add_executable(fathom_program src/program/main.c)
target_link_libraries(fathom_program PRIVATE Fathom::fathom)
set_target_properties(fathom_program PROPERTIES OUTPUT_NAME fathom RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
fathom_set_install_rpath(fathom_program ${CMAKE_INSTALL_FULL_BINDIR})
install(TARGETS fathom_program)

set(scripts ${PROJECT_BINARY_DIR}/lib/fathom)
configure_file(config/draw-report ${scripts}/draw-report COPYONLY)
configure_file(tutorials/report.py ${scripts}/report.py COPYONLY)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/fathom/output ${scripts}/output SYMBOLIC)

# This target is never built. It collects the flags that a user's density would get from CMake.
add_library(fathom_density_flags OBJECT EXCLUDE_FROM_ALL src/physics/diffusion.kokkos.cxx)
target_link_libraries(fathom_density_flags PRIVATE Fathom::petsc Fathom::kokkos)
set_target_properties(fathom_density_flags PROPERTIES COMPILE_OPTIONS "" EXPORT_COMPILE_COMMANDS OFF)

function(fathom_write_compiler output own_includes)
  set(compiler "'${CMAKE_CXX_COMPILER}'")
  if(Kokkos_ENABLE_CUDA AND NOT CMAKE_CXX_COMPILER MATCHES "nvcc_wrapper")
    set(compiler "'${Kokkos_CXX_COMPILER}'") # its nvcc_wrapper
    if(NOT Kokkos_CXX_COMPILER MATCHES "nvcc_wrapper|clang")
      set(compiler "'${Kokkos_NVCC_WRAPPER}'")
    endif()
  endif()
  set(flags "")
  foreach(pair "COMPILE_OPTIONS;" "COMPILE_DEFINITIONS;-D" "INCLUDE_DIRECTORIES;-isystem' '")
    list(GET pair 0 property)
    list(GET pair 1 flag)
    set(values "$<TARGET_PROPERTY:fathom_density_flags,${property}>")
    if(property STREQUAL INCLUDE_DIRECTORIES)
      set(values "$<FILTER:$<REMOVE_DUPLICATES:${values}>,EXCLUDE,^/usr/include/?$>") # it must stay behind C++'s own
    endif()
    string(APPEND flags " $<$<BOOL:${values}>:'${flag}$<JOIN:${values},' '${flag}>'>")
  endforeach()
  file(READ config/compile-density.in text)
  string(REPLACE "@compiler@" "${compiler}" text "${text}")
  string(REPLACE "@FATHOM_KOKKOS_STANDARD@" ${FATHOM_KOKKOS_STANDARD} text "${text}")
  string(REPLACE "@own_includes@" "${own_includes}" text "${text}")
  string(REPLACE "@flags@" "${flags}" text "${text}")
  file(GENERATE OUTPUT ${output} CONTENT "${text}" CONDITION $<COMPILE_LANGUAGE:CXX> TARGET fathom_density_flags
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS config/compile-density.in)
fathom_write_compiler(${scripts}/compile-density "'-I${PROJECT_SOURCE_DIR}/include' '-I${PROJECT_BINARY_DIR}/include'")
file(RELATIVE_PATH include ${CMAKE_INSTALL_FULL_LIBDIR}/fathom ${CMAKE_INSTALL_FULL_INCLUDEDIR})
fathom_write_compiler(${PROJECT_BINARY_DIR}/install/compile-density "\"-I$here/${include}\"")
install(PROGRAMS ${PROJECT_BINARY_DIR}/install/compile-density config/draw-report tutorials/report.py
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/fathom)
foreach(folder ${CMAKE_INSTALL_LIBDIR}/fathom ${CMAKE_INSTALL_DATADIR}/fathom/tutorials) # beside each report.py
  install(DIRECTORY python/fathom/output DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)
endforeach()
