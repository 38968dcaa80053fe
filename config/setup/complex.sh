#!/usr/bin/env bash
# Builds Fathom on conda-forge's PETSc with complex scalars, below the build folder, and runs the tests of `cyclic`.
# shellcheck source-path=SCRIPTDIR
here=$(dirname "${BASH_SOURCE[0]}")
. "$here/steps.sh"
. "$here/petsc.sh"
unset MAKEFLAGS MFLAGS MAKELEVEL

spec='petsc[version=">=3.24,<3.27",build="complex*"]'
prefix=$deps/conda-complex

lock_build
once petsc-complex "$prefix $spec" "Installing a complex PETSc from conda-forge" create_conda_environment "$prefix" "$spec"
FATHOM_PETSC='' PETSC_DIR=$prefix PETSC_ARCH='' make -C "$root" check BUILD="$build/complex"
