#!/usr/bin/env bash
# sanitize.sh [REGEX]: builds the library and the tests with AddressSanitizer and UndefinedBehaviorSanitizer, on the
# dependencies of the build folder, and runs the cases that match; by default the small ones.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
unset MAKEFLAGS MFLAGS MAKELEVEL

# The small cases are those on one or three ranks, without whole inversions, long samplings and studies of convergence.
small='\.n[13]$'
large='^test_traffic\.search|^test_(convergence|derivatives|map|continuation|history|ensemble|loose|laplace.*|prior(variance|memory))\.|_large\.|^test_transient\.(order|steady|beuler)'
folder=$build/sanitize

lock_build
hypre=$(cached FATHOM_HYPRE_DIR)
if [[ $(cached FATHOM_HYPRE_SOURCE) ]]; then hypre=$build/hypre; fi
read -r -a options <<<"${CMAKE_ARGS:-}"
options+=("-DPETSC_DIR=$(cached PETSC_DIR)" "-DPETSC_ARCH=$(cached PETSC_ARCH)" "-DFATHOM_HYPRE_DIR=$hypre"
  -DFATHOM_HYPRE_SOURCE= -DFATHOM_SANITIZE=ON -DFATHOM_BUILD_TUTORIALS=OFF -DCMAKE_BUILD_TYPE=Debug
  '-DCMAKE_C_FLAGS_DEBUG=-O0 -g1' '-DCMAKE_CXX_FLAGS_DEBUG=-O0 -g1')
logged sanitize-configure "Configuring Fathom with the sanitizers" cmake -S "$root" -B "$folder" -G Ninja "${options[@]}"
logged sanitize-build "Compiling Fathom with the sanitizers" cmake --build "$folder"
say "Running the tests under the sanitizers"
if [[ ${1:-} ]]; then selection=(-R "$1" -E '^install\.'); else selection=(-R "$small" -E "$large"); fi
ctest --test-dir "$folder" --output-on-failure --no-tests=error -j "$jobs" "${selection[@]}"
