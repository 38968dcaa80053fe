#!/usr/bin/env bash
# Builds the library and the tutorials for any processor of this architecture, on the dependencies of the build folder,
# and packs the installed tree.
# shellcheck source-path=SCRIPTDIR
here=$(dirname "${BASH_SOURCE[0]}")
. "$here/steps.sh"
. "$here/hypre.sh"
unset MAKEFLAGS MFLAGS MAKELEVEL
folder=$build/package

lock_build
# A prebuilt hypre may be for this processor alone, so the package always compiles its own.
get_hypre_source
read -r -a options <<<"${CMAKE_ARGS:-}"
options+=("-DPETSC_DIR=$(cached PETSC_DIR)" "-DPETSC_ARCH=$(cached PETSC_ARCH)" "-DFATHOM_HYPRE_SOURCE=$hypre_source"
  -DFATHOM_HYPRE_DIR= -DFATHOM_NATIVE=OFF -DFATHOM_BUILD_TESTS=OFF "-DCPACK_PACKAGE_DIRECTORY=$build")
logged package-configure "Configuring Fathom for other machines" cmake -S "$root" -B "$folder" -G Ninja "${options[@]}"
logged package-build "Compiling and packing it, with its hypre (several minutes)" cmake --build "$folder" --target package
sed -n 's/^CPack: - package: \(.*\) generated\.$/==> The package is \1/p' "$build/logs/package-build.log"
