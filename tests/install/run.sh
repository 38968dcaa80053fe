#!/usr/bin/env bash
# run.sh CASE BUILD: uses the finished build folder as a user would, from a folder outside the checkout.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
checkout=$here/../..
build=$(cd "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$here"/{CMakeLists.txt,consumer.c,consumer.kokkos.cxx} .
unset MAKEFLAGS MFLAGS
solver=(-ksp_type rocg -pc_type none)

# refuses TEXT COMMAND...: the command fails and says why. CMake wraps its messages.
refuses() {
  local text=$1
  shift
  if "$@" >output 2>&1 || ! tr -s ' \n' ' ' <output | grep -F -- "$text" >/dev/null; then
    cat output
    echo "expected a failure with \"$text\" from: $*"
    exit 1
  fi
}

# CPack's archive is the installed tree, and is unpacked at a place that the build never knew.
case_package() {
  cpack --config "$build/CPackConfig.cmake" -B .
  mkdir prefix
  tar -x -f fathom-*.tar.gz -C prefix --strip-components 1
  unset PETSC_DIR PETSC_ARCH PKG_CONFIG_PATH
  cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$scratch/prefix"
  cmake --build cmake

  # shellcheck source=/dev/null
  . prefix/share/fathom/env.sh
  mpiexec -n 2 cmake/consumer "${solver[@]}"

  # Each public function has its manual page.
  grep -rhoP 'FATHOM_EXTERN PetscErrorCode +\K\w+' prefix/include | while read -r name; do
    grep -q "^.&PetscErrorCode $name(" "prefix/share/man/man3/$name.3"
  done

  # shellcheck disable=SC2046
  "$CC" -DCONSUMER_WITHOUT_KOKKOS consumer.c -o linked $(pkg-config --cflags --libs fathom)
  mpiexec -n 1 ./linked "${solver[@]}"

  # shellcheck disable=SC2046
  mpicc -DCONSUMER_WITHOUT_{KOKKOS,FATHOM} -Iprefix/include consumer.c -o stock $(pkg-config --cflags --libs PETSc)
  refuses "Unable to find requested KSP type rocg" mpiexec -n 1 ./stock "${solver[@]}"
  mpiexec -n 2 ./stock "${solver[@]}" -dll_append "$FATHOM_LIBRARY"

  ldd "$(command -v subsurface)" | grep -F "=> $scratch/prefix/" | grep libfathom
  mpiexec -n 2 subsurface -options_file prefix/share/fathom/tutorials/subsurface.opts -dm_refine_hierarchy 0 \
    -obs_file prefix/share/fathom/tutorials/data/cube_obs.csv -summary_file summary.json
  grep -E '"converged": *true' summary.json
  use_another_petsc
  use_program
}

# The wheel goes into an environment that borrows the other packages of `make python`. It compiles for minutes, even
# unoptimized, so it needs FATHOM_TEST_FULL.
case_wheel() {
  local python=$build/python/bin/python site='import site; print(site.getsitepackages()[0])'
  [[ ${FATHOM_TEST_FULL:-} && -x $python ]] || exit 77
  # shellcheck source=/dev/null
  (. "$build/env.sh" && "$python" -m pip wheel --no-deps --no-build-isolation -C cmake.build-type=None \
    -C cmake.define.FATHOM_CUSOLVERMG=OFF "$checkout")
  "$python" -m venv --without-pip env
  "$python" -c "$site" >"$(env/bin/python -c "$site")/borrowed.pth"
  "$python" -m pip --python env/bin/python install --no-deps fathom_petsc-*.whl
  unset PETSC_DIR PETSC_ARCH
  cp "$checkout"/tutorials/problems/data/pumping_{wells,drawdowns}.csv .
  # shellcheck disable=SC2016 # Markdown's backquotes
  sed -n '/^```yaml/,/^```$/{/^```/!p}' "$checkout/README.md" >aquifer.yaml
  env/bin/fathom aquifer.yaml -dm_plex_box_faces 20,16 -report
  [[ -s aquifer_output/report.png ]]
  "$build/env/bin/mpiexec" -n 2 env/bin/python -c 'import fathom, sys
assert fathom.__file__.startswith(sys.prefix)
posterior, program = fathom.Model.load("aquifer.yaml", dm_plex_box_faces=[20, 16]).fit(), fathom.load("aquifer_output")
assert abs(posterior["m"].map - program["m"].map).max() < 1e-3'
  sed -i 's/"petsc": "[0-9.]*"/"petsc": "3.0"/' env/lib/python*/site-packages/fathom/build.json
  refuses "ImportError: Fathom was built for PETSc 3.0" env/bin/python -c 'import fathom'
}

# The installed program runs a tutorial, and compiles a density of the user's against the installed headers.
use_program() {
  [[ $(command -v fathom) == "$scratch"/prefix/* ]]
  mpiexec -n 2 fathom prefix/share/fathom/tutorials/problems/bangerth.yaml -laplace 0
  grep -F '"cost": 128.8629' bangerth_output/summary.json
  cat >own.cxx <<'END'
#include <fathom/density.hpp>
template <int dim>
struct Own : fathom::Density {
  static constexpr int nParameters = 0;
  template <class T>
  static KOKKOS_FUNCTION void Residual(const fathom::Point<dim> &, const fathom::Field<T, dim> u[],
                                       const fathom::Field<T, dim>[], fathom::Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].grad[d] = 3.0 * u[0].grad[d];
  }
};
FATHOM_DENSITY(OwnDensity, Own)
END
  printf '%s\n' 'physics: own.cxx' 'dirichlet: [left: 1, right: 0]' 'predict_flux: right' >own.yaml
  FATHOM_CACHE=$scratch/cache mpiexec -n 1 fathom own.yaml | grep -x 'Flux out through right: 3'
}

# As on another machine, the PETSc of the unpacked archive is somewhere else.
use_another_petsc() {
  local script=prefix/share/fathom/use-petsc.sh
  refuses "there is no $scratch/" $script "$scratch"
  mkdir 'other&petsc'
  ln -s "$PETSC_DIR"/* 'other&petsc'
  $script 'other&petsc'
  if grep -rIF "$PETSC_DIR" prefix/{lib,share/fathom/env*}; then exit 1; fi
  # shellcheck source=/dev/null
  . prefix/share/fathom/env.sh
  [[ $PETSC_DIR == "$scratch/other&petsc" ]]
  ldd "$(command -v subsurface)" | grep -F "=> $scratch/prefix/" | grep libpetsc
  mpiexec -n 1 forward -parameter 1 -expect_largest 0.367879,0.367880
}

emulate() { qemu-x86_64 -cpu Nehalem "$@"; }
can_emulate() { [[ $(uname -m) == x86_64 ]] && command -v qemu-x86_64; }

# A native build refuses a processor of 2008, whether it is linked or loaded.
case_processor() {
  can_emulate && grep -qw avx /proc/cpuinfo && grep -qx FATHOM_NATIVE:BOOL=ON "$build/CMakeCache.txt" || exit 77
  local refusal="Fathom cannot run on this processor: it lacks the avx instructions"
  # shellcheck source=/dev/null
  . "$build/env.sh"
  refuses "$refusal" emulate "$build/tutorials/geothermal"
  # shellcheck disable=SC2046
  mpicc -DCONSUMER_WITHOUT_{KOKKOS,FATHOM} -I"$checkout/include" -I"$build/include" consumer.c -o stock \
    $(pkg-config --cflags --libs PETSc)
  refuses "$refusal" emulate ./stock -dll_append "$FATHOM_LIBRARY"
}

# `make package` gives a library that runs on that processor. It compiles for minutes, so it needs FATHOM_TEST_FULL.
case_portable() {
  [[ ${FATHOM_TEST_FULL:-} ]] && can_emulate || exit 77
  make -C "$checkout" BUILD="$build" package
  tar -x -f "$build"/fathom-*-x86_64.tar.gz --strip-components 1
  if grep -r march= lib/{cmake,pkgconfig}; then exit 1; fi
  # shellcheck source=/dev/null
  . share/fathom/env.sh
  emulate libexec/fathom/forward -parameter 1 -expect_largest 0.367879,0.367880
  emulate libexec/fathom/amgsingle
}

# Only the user's files are compiled, unless FATHOM_TEST_FULL is set: the library would take minutes.
case_fetchcontent() {
  command -v git && command -v ninja || exit 77
  mkdir fathom
  cp -R "$checkout"/{CMakeLists.txt,LICENSE,config,include,src,mat,pc,tao,tutorials} fathom
  git -C fathom init -q -b main
  git -C fathom add .
  git -C fathom -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -q -m Snapshot
  # shellcheck source=/dev/null
  . "$build/env.sh"
  cmake -S . -B cmake -G Ninja -DFATHOM_URL="file://$scratch/fathom"
  cmake --build cmake --target CMakeFiles/consumer.dir/consumer.{c,kokkos.cxx}.o
  [[ ${FATHOM_TEST_FULL:-} ]] || return 0
  cmake --build cmake
  mpiexec -n 2 cmake/consumer "${solver[@]}"
  refuses amgsingle mpiexec -n 1 cmake/consumer -pc_type amgsingle
}

# mock_petsc VERSION MACRO...: as much of a PETSc as CMake reads before it refuses one.
mock_petsc() {
  mkdir -p petsc/{include,lib/pkgconfig}
  printf '%s\n' "prefix=$scratch/petsc" "includedir=$scratch/petsc/include" "Name: PETSc" "Description: mock" \
    "Version: $1" >petsc/lib/pkgconfig/PETSc.pc
  shift
  printf '#define PETSC_%s 1\n' "$@" >petsc/include/petscconf.h
}

# mock_hypre VERSION MACRO...
mock_hypre() {
  mkdir -p hypre/include
  printf '#define HYPRE_RELEASE_VERSION "%s"\n' "$1" >hypre/include/HYPRE_config.h
  shift
  printf '#define HYPRE_%s 1\n' "$@" >>hypre/include/HYPRE_config.h
}

case_refusals() {
  local configure=(cmake -S "$checkout" -B cmake -DFATHOM_BUILD_TESTS=OFF) right=HAVE_MPI wrong=MIXEDINT
  local mock=("${configure[@]}" -DPETSC_DIR="$scratch/petsc" -DPETSC_ARCH=)
  refuses "There is no $scratch/petsc/lib/pkgconfig/PETSc.pc" "${mock[@]}"
  mock_petsc 3.23.7 USE_REAL_DOUBLE && refuses "is version 3.23.7" "${mock[@]}"
  mock_petsc 3.27.0 USE_REAL_DOUBLE && refuses "is version 3.27.0" "${mock[@]}"
  mock_petsc 3.25.0 USE_REAL_SINGLE && refuses "is not in double precision" "${mock[@]}"

  # shellcheck source=/dev/null
  . "$build/env.sh"
  if grep -q 'define PETSC_USE_64BIT_INDICES' "$PETSC_DIR/$PETSC_ARCH/include/petscconf.h"; then
    right=MIXEDINT wrong=HAVE_MPI
  fi
  mock=("${configure[@]}" -DPETSC_DIR="$PETSC_DIR" -DPETSC_ARCH="$PETSC_ARCH" -DFATHOM_HYPRE_DIR="$scratch/hypre")
  refuses "does not name an installed hypre" "${mock[@]}"
  mock_hypre 2.31.0 SINGLE $right && refuses "needs hypre 2.32 to 3.2" "${mock[@]}"
  mock_hypre 3.2.0 $right && refuses "in single precision" "${mock[@]}"
  mock_hypre 3.2.0 SINGLE $wrong && refuses "-bit indices, and PETSc has" "${mock[@]}"
  mock_hypre 3.2.0 SINGLE $right && refuses "has no libHYPRE.a" "${mock[@]}"
}

# A step of the set-up runs once, runs again after a failure or a kill, and names the cause and its log.
case_steps() {
  step() { BUILD=$scratch/build bash -c '. "$0" && once trial "$@"' "$checkout/config/setup/steps.sh" "$@"; }
  refuses "| error: no luck" step a Trying sh -c 'echo noise; echo error: no luck; exit 1'
  grep -F build/logs/trial.log output
  refuses Trying step a Trying eval 'kill -KILL $$'
  step a Trying sh -c 'echo ran >>count'
  step a Trying sh -c 'echo ran >>count'
  [[ $(wc -l <count) == 1 ]]
  step b Trying sh -c 'echo ran >>count'
  [[ $(wc -l <count) == 2 ]]
}

"case_$1"
