# The Python package. A wheel holds the whole installed tree inside it; any other build leaves it in lib/python.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${FATHOM_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/lib/python/fathom)

add_custom_command(OUTPUT python_native.c DEPENDS python/bindings.py python/glue.h VERBATIM
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/python/bindings.py python_native.c)
Python_add_library(fathom_python MODULE WITH_SOABI python/glue.c python_native.c)
target_include_directories(fathom_python PRIVATE python)
target_link_libraries(fathom_python PRIVATE Fathom::fathom)
set_target_properties(fathom_python PROPERTIES OUTPUT_NAME _native C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${package})
set_source_files_properties(python_native.c PROPERTIES COMPILE_OPTIONS
  "-O1;-Wno-missing-field-initializers;-Wno-unused-parameter") # in what cffi writes

list(TRANSFORM FATHOM_RUN_ENVIRONMENT REPLACE "(.*)=(.*)" [["\1": "\2"]] OUTPUT_VARIABLE environment)
list(JOIN environment ", " environment)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" petsc ${PETSC_VERSION})
file(CONFIGURE OUTPUT ${package}/build.json CONTENT [[
{"version": "${PROJECT_VERSION}", "petsc": "${petsc}", "petsc_dir": "${PETSC_PREFIX}", "environment": {${environment}}}
]])

if(SKBUILD)
  fathom_set_install_rpath(fathom_python ${CMAKE_INSTALL_PREFIX})
  install(TARGETS fathom_python DESTINATION .)
  install(DIRECTORY python/fathom/ DESTINATION . PATTERN __pycache__ EXCLUDE)
  install(FILES ${package}/build.json DESTINATION .)
  install(FILES python/fathom_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/fathom python/fathom/*)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/fathom/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()
