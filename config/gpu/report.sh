#!/usr/bin/env bash
# report.sh BUILD: checks a machine with GPUs. Runs the tests and the benchmarks of a finished build, and writes
# BUILD/gpu-report/report.md. A step that fails is recorded and the others still run. docs/gpu.md lists the variables.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
if (($# != 1)) || [[ ! -f $1/env.sh || ! -x $1/tutorials/subsurface ]]; then
  echo "usage: $0 BUILD, where BUILD is a folder in which Fathom, its tests and its tutorials have been built" >&2
  exit 2
fi
build=$(cd "$1" && pwd -P)
out=$build/gpu-report
ranks=${RANKS:-1}
refinements=${REFINEMENTS:-4}
if [[ ! $ranks =~ ^[1-9][0-9]*$ || ! $refinements =~ ^[0-9]$ ]]; then
  echo "error: RANKS must be a positive number, and REFINEMENTS one from 0 to 9" >&2
  exit 2
fi
read -r -a extra <<<"${OPTIONS:-}"
settings=$root/tutorials/gpu.opts
((ranks == 1)) || settings=$root/tutorials/gpus.opts

# shellcheck source=/dev/null
. "$build/env.sh"
export PETSC_OPTIONS="-use_gpu_aware_mpi 0 ${PETSC_OPTIONS:-}"
rm -rf "$out"
mkdir "$out"
cd "$out"
failed=0

# step NAME TITLE FILTER COMMAND...: the report gets the lines of the output that match, or its end after a failure.
step() {
  local log=$1.log title=$2 filter=$3 start=$SECONDS result=passed
  shift 3
  echo "==> $title [$out/$log]"
  "$@" >"$log" 2>&1 </dev/null || result=FAILED failed=1
  echo "| $title | $result | $((SECONDS - start)) | [$log]($log) |" >>table
  {
    # shellcheck disable=SC2016 # Markdown's backquotes
    printf '\n## %s\n\n```\n$ %s\n' "$title" "$*"
    if [[ $result == passed ]]; then grep -aE "$filter" "$log" || true; else tail -n 60 "$log"; fi
    echo '```'
  } >>sections
}

# shellcheck disable=SC2317 # step() calls it
describe_machine() {
  uname -srm
  grep -m 1 'model name' /proc/cpuinfo || true
  echo "PETSc in $PETSC_DIR $PETSC_ARCH"
  if command -v nvidia-smi >/dev/null; then
    nvidia-smi --query-gpu=name,memory.total,driver_version --format=csv
  elif command -v rocm-smi >/dev/null; then
    rocm-smi --showproductname
  else
    echo "Neither nvidia-smi nor rocm-smi is here"
    return 1
  fi
}

suite=(ctest --test-dir "$build" --output-on-failure --no-tests=error -j "${JOBS:-4}" -R "${TESTS:-.}")
run=(mpiexec -n "$ranks")
cube=(-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces "4,4,4" -dm_refine_hierarchy "$refinements")
side="$((4 << refinements))³ cells"

step machine "Machine" . describe_machine
step tests "Tests" 'tests passed|Test time' "${suite[@]}"
step aijkokkos "Tests on aijkokkos" 'tests passed|Test time' \
  env PETSC_OPTIONS="-dm_vec_type kokkos -dm_mat_type aijkokkos -mat_type aijkokkos $PETSC_OPTIONS" "${suite[@]}"
step kernels "Element kernels, $side" . "${run[@]}" "$build/benchmarks/kernels" "${cube[@]}" -dm_vec_type kokkos \
  "${extra[@]}"
step cycles "Multigrid, $side" . "${run[@]}" "$build/benchmarks/cycles" -refinements $((refinements + 1)) \
  -dm_vec_type kokkos "${extra[@]}"
step suite "Each stage beside stock PETSc" . "${run[@]}" "$build/benchmarks/suite" \
  -obs_file "$root/tutorials/data/cube_obs.csv" -dm_refine_hierarchy $((refinements < 2 ? refinements : 2)) \
  -dm_vec_type kokkos "${extra[@]}"
step suite "Beside stock PETSc, $side" . "${run[@]}" "$build/benchmarks/suite" "${cube[@]}" \
  -stages products,solve,hessian -obs_file "$root/tutorials/data/cube_obs.csv" "${extra[@]}"
step inversion "Inversion, $side" . "${run[@]}" "$build/tutorials/subsurface" -options_file "$settings" "${cube[@]}" \
  -quadrature_degree 6 -obs_file "$root/tutorials/data/published_obs.csv" -obs_noise_std 0.009631147104620364 \
  -laplace_rank 50 -output_dir none -checkpoint_file none -summary_file summary.json "${extra[@]}"

{
  printf '# Fathom on %s, %s\n\n| Step | Result | Seconds | Log |\n|---|---|---|---|\n' "$(uname -n)" "$(date -u +%F)"
  cat table sections
} >report.md
cat table
rm table sections
echo "==> Wrote $out/report.md"
exit "$failed"
