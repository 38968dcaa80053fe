# The installed tree, with its CMake package and pkg-config file, and CPack's archive of it.
include(CMakePackageConfigHelpers)
set(staged ${PROJECT_BINARY_DIR}/install)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Fathom)

fathom_set_install_rpath(fathom ${CMAKE_INSTALL_FULL_LIBDIR})
install(TARGETS fathom EXPORT FathomTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)

install(EXPORT FathomTargets NAMESPACE Fathom:: DESTINATION ${package_dir})
configure_file(config/FathomConfig.cmake.in ${staged}/FathomConfig.cmake @ONLY)
write_basic_package_version_file(${staged}/FathomConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${staged}/FathomConfig.cmake ${staged}/FathomConfigVersion.cmake ${staged}/FathomDependencies.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM FATHOM_PETSC_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
list(TRANSFORM FATHOM_PETSC_RPATH PREPEND -Wl,-rpath, OUTPUT_VARIABLE rpath)
string(JOIN " " petsc_cflags ${includes} ${FATHOM_PETSC_OPTIONS})
string(JOIN " " petsc_libs ${rpath} ${FATHOM_PETSC_LIBRARIES} -lm)
configure_file(config/fathom.pc.in ${staged}/fathom.pc @ONLY)
install(FILES ${staged}/fathom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ${staged}/env.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/fathom)
install(PROGRAMS ${staged}/use-petsc.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/fathom)
install(DIRECTORY ${PROJECT_BINARY_DIR}/env tutorials DESTINATION ${CMAKE_INSTALL_DATADIR}/fathom
  USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
file(GLOB_RECURSE headers include/*)
install(CODE "set(pages [[${staged}/man3]])
  file(REMOVE_RECURSE \"\${pages}\")
  file(MAKE_DIRECTORY \"\${pages}\")
  set(documented [[${sources};${headers}]])
  execute_process(COMMAND awk -v \"folder=\${pages}\" -f [[${PROJECT_SOURCE_DIR}/config/manpages.awk]] \${documented}
    COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY ${staged}/man3 TYPE MAN)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC OPTIONAL)
if(FATHOM_HYPRE_NOTICES)
  install(FILES ${FATHOM_HYPRE_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR}/hypre) # libfathom holds a copy of hypre
endif()
# Debian's Kokkos comes with no PETSc, and other systems have none of its name.
if(FATHOM_KOKKOS_LIBRARIES MATCHES libtrilinos_kokkoscore)
  file(GLOB kokkos ${KOKKOS_LIBRARY}.*)
  file(GLOB notice /usr/share/doc/libtrilinos-kokkos-dev/copyright)
  install(FILES ${kokkos} DESTINATION ${CMAKE_INSTALL_LIBDIR}/fathom)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/kokkos)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME fathom-${PROJECT_VERSION}-petsc${PETSC_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  if(FATHOM_NATIVE)
    string(APPEND CPACK_PACKAGE_FILE_NAME -native)
  endif()
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  include(CPack)
endif()
