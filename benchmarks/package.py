"""package.py [--ranks N] [--turns N]: times tutorials from Python beside the program, and follows the memory of models.

Run it after `make python` and `. build/env.sh`. The times are those of whole processes, as medians of runs in turns.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

PROBLEMS = Path(__file__).resolve().parents[1] / "tutorials/problems"
FIT = """
import sys, time, fathom
start = time.perf_counter()
cost = fathom.Model.load(sys.argv[1]).fit().summary["cost"]
if not sys.modules["petsc4py.PETSc"].COMM_WORLD.rank:
    open("fit.json", "w").write(str([time.perf_counter() - start, cost]))
"""


def run(ranks: int, folder: str, *words: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(["mpiexec", "-n", str(ranks), *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def compare(name: str, ranks: int, turns: int) -> None:
    problem, times = PROBLEMS / f"{name}.yaml", []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(turns):
            program = run(ranks, folder, "fathom", problem, "-output_dir", "out")
            script = run(ranks, folder, sys.executable, "-c", FIT, problem)
            fit, cost = json.loads(Path(folder, "fit.json").read_text())
            times.append((program, fit, script))
        difference = cost / json.loads(Path(folder, "out/summary.json").read_text())["cost"] - 1
    cells = " | ".join(f"{statistics.median(column):.2f}" for column in zip(*times, strict=True))
    print(f"| {name} | {cells} | {difference:.0e} |", flush=True)


def follow_memory() -> None:
    import fathom

    for k in range(1, 201):
        with redirect_stdout(io.StringIO()):
            model = fathom.Model.load(
                PROBLEMS / "pumping.yaml", dm_plex_box_faces=[10, 8], laplace_checks=0, noise=0.05
            )
            model.fit().predict(flux="left")
        if k in (10, 50, 100, 200):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(f"After {k} models: {pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.1f} MiB resident", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    print("| Tutorial | Program | Model and fit | Whole script | Costs differ by |\n|---|---|---|---|---|")
    for name in ("pumping", "transient", "ice"):
        compare(name, arguments.ranks, arguments.turns)
    follow_memory()


if __name__ == "__main__":
    main()
