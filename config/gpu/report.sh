#!/usr/bin/env bash
# report.sh BUILD: checks a machine with GPUs. Runs a finished build, the most valuable step first, and writes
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
quick=${QUICK:-0}
if [[ ! $ranks =~ ^[1-9][0-9]*$ || ! $refinements =~ ^[0-9]$ || ! $quick =~ ^[01]$ ]]; then
  echo "error: RANKS must be a positive number, REFINEMENTS one from 0 to 9, and QUICK 0 or 1" >&2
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

# After each step, so that a run that is cut off leaves a report.
write_report() {
  printf '# Fathom on %s, %s\n\n| Step | Result | Seconds | Log |\n|---|---|---|---|\n' "$(uname -n)" "$(date -u +%F)"
  cat table sections
}

# step NAME TITLE SECONDS FILTER COMMAND...: the report gets the lines of the output that match, or its end after a
# failure. The quick mode stops the command after SECONDS, which add up to less than eight minutes.
step() {
  local log=$1.log title=$2 limit=$(($3 * quick)) filter=$4 start=$SECONDS result=passed status=0
  shift 4
  echo "==> $title [$out/$log]"
  timeout -k 2 "$limit" "$@" >"$log" 2>&1 </dev/null || status=$?
  ((status == 0)) || result=FAILED failed=1
  ((status != 124)) || result="STOPPED at its limit"
  echo "| $title | $result | $((SECONDS - start)) | [$log]($log) |" >>table
  {
    # shellcheck disable=SC2016 # Markdown's backquotes
    printf '\n## %s\n\n```\n$ %s\n' "$title" "$*"
    if [[ $result == passed ]]; then grep -aE "$filter" "$log" || true; else tail -n 60 "$log"; fi
    echo '```'
  } >>sections
  write_report >report.md
}

# shellcheck disable=SC2317 # a step calls it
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

export -f describe_machine

tests=(ctest --test-dir "$build" --output-on-failure --no-tests=error -j "${JOBS:-2}")
totals='tests passed|Test time'
run=(mpiexec -n "$ranks")
cube=(-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces "4,4,4" -dm_refine_hierarchy "$refinements")
side="$((4 << refinements))³ cells"
inversion=("$build/tutorials/subsurface" -options_file "$settings" -output_dir none -checkpoint_file none)
published=("${inversion[@]}" "${cube[@]}" -quadrature_degree 6 -obs_file "$root/tutorials/data/published_obs.csv"
  -obs_noise_std 0.009631147104620364)
sanitizer=(compute-sanitizer --error-exitcode 1 --tool)
small=("${inversion[@]}" -dm_plex_dim 3 -dm_plex_box_faces "2,2,2" -dm_refine_hierarchy 2 -quadrature_degree 6
  -synthetic_points 10 -obs_noise_std 0.1 -state_pc_pmg_host_eq_limit 0 -prior_pc_gmg_host_eq_limit 0)
paths=$(grep -v '^#' "$root/config/gpu/paths.txt" | xargs | tr ' ' '|')

step machine "Machine" 5 . bash -c describe_machine
step references "Reference cases" 70 "$totals" "${tests[@]}" -R '^workflow\.(cube8|square32|cube_tet)$'
step map "Published benchmark, $side" 60 . "${run[@]}" "${published[@]}" -summary_file map.json "${extra[@]}"
step profile "Its profile" 70 '^(Event|Kernel|MGCycle|Form|Tao|KSP|PC|Mat|Vec)' "${run[@]}" "${published[@]}" \
  -log_view -log_view_gpu_time -fathom_check_options 0 "${extra[@]}"
step memcheck "compute-sanitizer: memory" 45 SUMMARY "${sanitizer[@]}" memcheck "${small[@]}" "${extra[@]}"
step racecheck "compute-sanitizer: races" 45 SUMMARY "${sanitizer[@]}" racecheck "$build/tutorials/forward" \
  -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine_hierarchy 1 -quadrature_degree 6
step paths "One test of each device path" 160 "$totals" "${tests[@]}" -R "^($paths)$"

if ((!quick)); then
  step tests "Tests" 0 "$totals" "${tests[@]}" -R "${TESTS:-.}"
  step aijkokkos "Tests on aijkokkos" 0 "$totals" \
    env PETSC_OPTIONS="-dm_vec_type kokkos -dm_mat_type aijkokkos -mat_type aijkokkos $PETSC_OPTIONS" "${tests[@]}" \
    -R "${TESTS:-.}"
  step kernels "Element kernels, $side" 0 . "${run[@]}" "$build/benchmarks/kernels" "${cube[@]}" -dm_vec_type kokkos \
    "${extra[@]}"
  step cycles "Multigrid, $side" 0 . "${run[@]}" "$build/benchmarks/cycles" -refinements $((refinements + 1)) \
    -dm_vec_type kokkos "${extra[@]}"
  step stages "Each stage beside stock PETSc" 0 . "${run[@]}" "$build/benchmarks/suite" \
    -obs_file "$root/tutorials/data/cube_obs.csv" -dm_refine_hierarchy $((refinements < 2 ? refinements : 2)) \
    -dm_vec_type kokkos "${extra[@]}"
  step suite "Beside stock PETSc, $side" 0 . "${run[@]}" "$build/benchmarks/suite" "${cube[@]}" \
    -stages products,solve,hessian -obs_file "$root/tutorials/data/cube_obs.csv" "${extra[@]}"
  step posterior "Posterior, $side" 0 . "${run[@]}" "${published[@]}" -laplace_rank 50 -summary_file posterior.json \
    "${extra[@]}"
fi

cat table
rm table sections
echo "==> Wrote $out/report.md"
exit "$failed"
