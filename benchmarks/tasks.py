#!/usr/bin/env python3
"""Times whole runs of the tutorials, if asked in turns with another build of Fathom."""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TUTORIALS = Path(__file__).resolve().parents[1] / "tutorials"
PLATE = "-dm_plex_filename {0}/data/plate.msh -x_obs_file {0}/data/plate_x.csv -y_obs_file {0}/data/plate_y.csv"
TETRAHEDRA = "-dm_plex_filename {0}/data/cube_tet.msh -obs_file {0}/data/cube_obs.csv"
SURVEY_SIZES = (12, 48, 192)
DENSE_DATA = "-dm_plex_dim 2 -dm_plex_box_faces 8,8 -dm_refine_hierarchy 3 -synthetic_points 20000 -obs_noise_std 1e-4"
PROBLEMS = ("pumping", "resistivity", "transient", "korendijk", "plume", "waveform")


@dataclass(frozen=True)
class Task:
    program: str  # in a build folder
    options: str  # in which {} is the folder of the tutorials
    ranks: int = 2


@dataclass(frozen=True)
class Run:
    seconds: float
    summary: dict[str, float]


def cube(refinements: int, options: str = "", data: str = "-obs_file {}/data/cube_obs.csv") -> Task:
    mesh = f"-dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy {refinements}"
    return Task("tutorials/subsurface", f"{mesh} {data} {options}")


def survey(sources: int) -> Task:
    """Each source has one datum, and nothing is spent on the gradients of single data."""
    tables = f"-source_file wells{sources}.csv -obs_file heads{sources}.csv"
    return Task("bin/fathom", f"{{}}/problems/pumping.yaml {tables} -model_memory 0 -laplace 0 -output_dir none", 1)


TASKS = {
    "cube16": cube(2),
    "cube32": cube(3),
    "cube64": cube(4),
    "rank50": cube(3, "-laplace_rank 50"),
    "gauss_newton": cube(3, "-laplace_rank 200 -laplace_gauss_newton"),
    "precise": cube(3, "-synthetic_replace -obs_noise_std 0.001"),
    "many": cube(3, data="-synthetic_points 2000"),
    "tetrahedra": Task("tutorials/subsurface", f"{TETRAHEDRA} -dm_refine_hierarchy 2"),
    "everywhere": Task("tutorials/subsurface", f"{DENSE_DATA} -laplace"),
    "everywhere_low_rank": Task("tutorials/subsurface", f"{DENSE_DATA} -laplace -laplace_factor 0"),
    "geothermal": Task("tutorials/geothermal", "-dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2"),
    "modulus": Task("tutorials/modulus", PLATE),
    **{name: Task("bin/fathom", f"{{}}/problems/{name}.yaml") for name in PROBLEMS},
    **{f"sources{n}": survey(n) for n in SURVEY_SIZES},
}


def write_surveys(folder: Path) -> None:
    for n in SURVEY_SIZES:
        draw = random.Random(n)
        wells = [(f"W{k}", draw.uniform(150, 350), draw.uniform(50, 350)) for k in range(n)]
        rates = "".join(f"{name},{x},{y},0.002\n" for name, x, y in wells)
        heads = "".join(f"{name},{x + 30},{y},0.7,0.3\n" for name, x, y in wells)
        (folder / f"wells{n}.csv").write_text("source,x,y,rate\n" + rates)
        (folder / f"heads{n}.csv").write_text("source,x,y,value,sigma\n" + heads)


def within(build: Path, command: list[str]) -> list[str]:
    """The command in the environment of a build."""
    return ["bash", "-c", '. "$0" && "$@"', str(build / "env.sh"), *command]


def run(build: Path, task: Task) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_surveys(folder)
        options = [word.format(TUTORIALS) for word in task.options.split()]
        command = ["mpiexec", "-n", str(task.ranks), str(build / task.program), *options, "-summary_file", "run.json"]
        start = time.perf_counter()
        subprocess.run(within(build, command), cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return Run(time.perf_counter() - start, json.loads((folder / "run.json").read_text()))


def describe(runs: list[Run]) -> str:
    seconds, summary = [one.seconds for one in runs], runs[0].summary
    posterior = summary.get("laplace_hessian_applications")
    return (
        f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f}), "
        f"{summary['peak_mib']:.0f} MiB, {summary['newton_iterations']} steps, "
        f"{summary['hessian_applications']} applications, cost {summary['cost']:.8g}"
        + (f", {posterior} applications for the posterior" if posterior else "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("tasks", help=f"a regular expression for some of: {', '.join(TASKS)}")
    parser.add_argument("--baseline", type=Path, help="the other build folder")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    chosen = [name for name in TASKS if re.fullmatch(arguments.tasks, name)]
    if not chosen or arguments.turns < 1:
        parser.error("there is nothing to run")
    for name in chosen:
        builds = [arguments.build.resolve()]
        if arguments.baseline and (arguments.baseline / TASKS[name].program).exists():
            builds.append(arguments.baseline.resolve())
        turns = [[run(build, TASKS[name]) for build in builds] for _ in range(arguments.turns)]
        print(f"{name}: {describe([turn[0] for turn in turns])}", flush=True)
        if len(builds) > 1:
            ratio = statistics.median(turn[1].seconds / turn[0].seconds for turn in turns)
            print(f"  baseline: {describe([turn[1] for turn in turns])}; {ratio:.2f} times as long", flush=True)


if __name__ == "__main__":
    main()
