#!/usr/bin/env python3
"""Measures what an effective sample costs, and how often the evidence's error bars hold the truth."""

import argparse
import csv
import json
import math
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SQUARE = "physics: diffusion\ndirichlet: {ids: [bottom, top], value: y}\nsynthetic_points: 300\nobs_noise_std: 0.005\n"
ANISOTROPIC = "prior: {gamma: 0.1, delta: 0.5, robin: true, anisotropy: [1.25, 0.75, 0.75, 1.25]}\n"
TRUTH = {"variance": 0.5, "length": 0.4, "noise": 0.005}
CHAINS = "-mcmc -ensemble_groups 2"


def run(build: Path, problem: Path | str, options: str, folder: Path, ranks: int = 2) -> dict[str, Any]:
    """Run a file or a text, and return the summary."""
    if isinstance(problem, str):
        (folder / "problem.yaml").write_text(problem)
        problem = folder / "problem.yaml"
    command = ["mpiexec", "-n", str(ranks), str(build / "bin/fathom"), str(problem), *options.split()]
    output = Path(tempfile.mkdtemp(dir=folder))
    start = time.perf_counter()
    subprocess.run([*command, "-output_dir", str(output)], cwd=folder, capture_output=True, check=False)
    summary: dict[str, Any] = json.loads((output / "summary.json").read_text())
    return summary | {"seconds": time.perf_counter() - start}


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def describe(summary: dict[str, Any]) -> str:
    return f"{summary['mcmc_type']}, {summary['mcmc_reason']}, {summary['seconds']:.0f} s"


def bangerth(build: Path, folder: Path, seed: int) -> None:
    summary = run(build, HERE.parent / "tutorials/problems/bangerth.yaml", f"{CHAINS} -mcmc_seed {seed}", folder)
    draws = read(Path(summary["output_dir"], "chains.csv"))
    errors = [
        statistics.fmean(math.exp(float(draw[f"m[{row['k']}]"])) for draw in draws) / float(row["mean_theta"]) - 1
        for row in read(HERE / "data/bangerth_means.csv")
    ]
    ess = statistics.median(float(row["ess"]) for row in read(Path(summary["output_dir"], "estimates.csv")))
    print(
        f"bangerth: {describe(summary)}; {len(errors)} means to {math.hypot(*errors) / len(errors) ** 0.5:.2%} rms; "
        f"{summary['mcmc_solves'] / ess:.0f} solves for an effective sample of the median zone"
    )


def flux(build: Path, folder: Path, seed: int) -> None:
    """The effective size is that of ranks, and so the same for the flux and its logarithm."""
    options = f"-dm_plex_dim 2 -dm_plex_box_faces 32,32 -predict_flux bottom {CHAINS} -study_seed {seed + 1}"
    summary = run(build, SQUARE + ANISOTROPIC, options, folder)
    ess = float(read(Path(summary["output_dir"], "integrals.csv"))[0]["ess"])
    print(f"flux: {describe(summary)}; {summary['mcmc_solves'] / ess:.0f} solves for an effective sample")


def refinement(build: Path, folder: Path, seed: int) -> None:
    """All meshes see the data of one."""
    made = run(build, SQUARE + ANISOTROPIC, f"-dm_plex_dim 2 -dm_plex_box_faces 64,64 -study_seed {seed + 1}", folder)
    options = f"-dm_plex_dim 2 -obs_file {made['output_dir']}/observations.csv {CHAINS} -mcmc_delayed 0"
    options += " -mcmc_type hpcn -mcmc_step 0.4 -mcmc_warmup 50 -mcmc_max_draws 150"
    for n in (16, 32, 64):
        summary = run(build, SQUARE + ANISOTROPIC, f"{options} -dm_plex_box_faces {n},{n}", folder)
        print(f"refinement: {n} cells a side accept {summary['mcmc_acceptance']:.2f}")


def evidence(build: Path, folder: Path, seed: int) -> None:
    """Each fit starts from values that are wrong by factors of 2 to 4."""
    mesh = "-dm_plex_dim 2 -dm_plex_box_faces 12,12"
    names = {"variance": "-prior_variance", "length": "-prior_correlation_length", "noise": "-obs_noise_std"}
    right = " ".join(f"{names[name]} {value}" for name, value in TRUTH.items())
    wrong = " ".join(f"{names[name]} {TRUTH[name] * k}" for name, k in zip(names, (0.25, 2, 4), strict=True))
    fits = []
    for k in range(30 * seed, 30 * seed + 30):
        made = run(build, SQUARE, f"{mesh} {right} -study_seed {k + 1}", folder, 1)
        options = f"{mesh} {wrong} -obs_file {made['output_dir']}/observations.csv -evidence_fit all"
        fits.append(run(build, SQUARE, options, folder, 1))
    found = [fit["hyperparameters"] for fit in fits if fit["converged"]]
    print(
        f"evidence: {len(found)} of {len(fits)} fits converged, in a median of "
        f"{statistics.median(fit['evidence_evaluations'] for fit in fits):.0f} inversions"
    )
    for name, truth in TRUTH.items():
        scores = [math.log(fit[name]["value"] / truth) / fit[name]["log_error"] for fit in found]
        within = [sum(abs(score) < k for score in scores) for k in (1, 2)]
        print(f"  {name}: {within[0]} within one error, {within[1]} within two; mean {statistics.fmean(scores):+.2f}")


def main() -> None:
    tasks = {task.__name__: task for task in (bangerth, flux, refinement, evidence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(tasks), help=f"of {', '.join(tasks)}; by default all")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.tasks:
        if name not in tasks:
            parser.error(f"there is no task {name}")
        with tempfile.TemporaryDirectory() as folder:
            tasks[name](arguments.build.resolve(), Path(folder), arguments.seed)


if __name__ == "__main__":
    main()
