#!/usr/bin/env bash
# The subsurface problem with 256 cells a side on 16 GPUs; see machines.md. Submit it from Fathom's folder.
#SBATCH --job-name=subsurface
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -eo pipefail

# Load the modules that PETSc was built with here.
build=${FATHOM_BUILD:-build-cuda}
results=${RESULTS:-results}
# shellcheck source=/dev/null
. "$build/env.sh"

# A job that ran out of time goes on from its last Newton step when it is submitted again, on any number of ranks.
resume=()
if [[ -f $results/checkpoint.h5 ]]; then resume=(-resume_file "$results/checkpoint.h5"); fi

# Consecutive ranks share a node and see all of its cards, so each takes one of its own.
srun --distribution=block "$build/tutorials/subsurface" \
  -options_file tutorials/subsurface.opts -options_file tutorials/gpus.opts \
  -dm_plex_box_faces 8,8,8 -dm_refine_hierarchy 5 -obs_file tutorials/data/cube_obs.csv \
  -output_dir "$results" -checkpoint_file "$results/checkpoint.h5" "${resume[@]}" "$@"
