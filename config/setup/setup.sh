#!/usr/bin/env bash
# Provides what Fathom depends on, configures the build folder and builds the CMake targets named as arguments.
# docs/install.md lists the variables that steer it.
# shellcheck source-path=SCRIPTDIR
here=$(dirname "${BASH_SOURCE[0]}")
. "$here/steps.sh"
. "$here/hypre.sh"
. "$here/petsc.sh"
. "$here/python.sh"
# The flags of the `make` that runs this script are not meant for the builds below.
unset MAKEFLAGS MFLAGS MAKELEVEL

have_header() { "${CC:-cc}" -E -x c -include "$1" /dev/null; }

need_packages() {
  need gcc have "${CC:-cc}"
  need g++ have "${CXX:-c++}"
  need make have make
  need cmake have cmake
  need ninja-build have ninja
  need pkg-config have pkg-config
  [[ ${Random123_ROOT:-} ]] || need librandom123-dev have_header Random123/philox.h
  [[ ${muparser_ROOT:-} || $petsc_route == conda || -f $PETSC_DIR/include/muParserDLL.h ]] || petsc_defines USE_COMPLEX ||
    need libmuparser-dev have_header muParserDLL.h
  [[ ${Kokkos_ROOT:-} ]] || petsc_defines HAVE_KOKKOS || need libtrilinos-kokkos-dev
  [[ ${FATHOM_HYPRE_SOURCE:-}${FATHOM_HYPRE_DIR:-}$(debian_mirror) ]] || need curl have curl
  need_petsc_packages
}

# What CMake has found and cached is void once PETSc, Kokkos or a compiler changes.
reset_cache() { rm -rf "$build"/{CMakeCache.txt,CMakeFiles,hypre,package,sanitize} "$deps"/done/{configure,hypre-single}; }

lock_build
choose_petsc
need_packages
# A build folder that has the Python package keeps it.
python=
if [[ " $* " == *" fathom_python "* || -d $python_env ]]; then python=1 && choose_python; fi
install_missing
get_petsc
[[ ! $python ]] || get_python

hypre_source=
[[ ${FATHOM_HYPRE_DIR:-} ]] || petsc_defines USE_COMPLEX || get_hypre_source
read -r -a options <<<"${CMAKE_ARGS:-}"
options=("-DPETSC_DIR=$PETSC_DIR" "-DPETSC_ARCH=$PETSC_ARCH" "-DFATHOM_HYPRE_SOURCE=$hypre_source"
  "-DFATHOM_HYPRE_DIR=${FATHOM_HYPRE_DIR:-}" "${options[@]}")
[[ ! $python ]] || options+=(-DFATHOM_BUILD_PYTHON=ON "-DFATHOM_PYTHON=$python_env/bin/python")
once toolchain "$root $PETSC_DIR $PETSC_ARCH ${Kokkos_ROOT:-} ${CC:-} ${CXX:-}" "Preparing $build" reset_cache
[[ -f $build/CMakeCache.txt && -f $build/build.ninja ]] || rm -f "$deps/done/configure"
once configure "${options[*]}" "Configuring Fathom" cmake -S "$root" -B "$build" -G Ninja "${options[@]}"
if [[ $hypre_source ]]; then
  once hypre-single "$hypre_source" "Compiling hypre in single precision (about two minutes)" \
    cmake --build "$build" --target fathom_hypre
fi
if (($#)); then logged build "Compiling Fathom: $*" cmake --build "$build" --target "$@"; fi
