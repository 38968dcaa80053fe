#!/usr/bin/env python3
"""Times the set-up that stays on the host beside a GPU, by sampling one rank's search for the MAP point with perf."""

import argparse
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tasks import TUTORIALS, cube, within

# A sample belongs to the part whose function is outermost on its stack. The names cover version 0.1.0 too.
PARTS = {
    "mesh": "MeshCreateFromOptions|DMDestroy",
    "spaces": "FathomDMCreateLagrange|AddDirichlet|CheckHeld|SpaceGet|DMGet(Local|Global)Section",
    "forms": "FathomFormSetUp",
    "patterns": "PatternGet|AssemblyBegin",
    "points": "CellSearchSetUp|Locate",
    "levels": "CreateLevels",
    "prior": "FathomPriorSetUp",
    "coarser models": "ModelCoarsen",
}
KERNELS = re.compile("KSPSolve|FormAssemble|^MatMult|FathomCSR|MatZeroEntries|AssemblyAdd|CSRCopyFromMat|fathom::For")
OUTPUT = re.compile("Output|WriteFiles")
SAMPLES_PER_SECOND = 200


def part_of(stack: list[str]) -> str | None:
    if any(OUTPUT.search(name) for name in stack):
        return None
    for depth, name in enumerate(stack):
        for part, functions in PARTS.items():
            if re.search(functions, name):
                return None if any(KERNELS.search(inner) for inner in stack[depth:]) else part
    return None


def count_samples(build: Path, refinements: int) -> Counter[str]:
    task = cube(refinements)
    record = ["perf", "record", "-q", "-F", str(SAMPLES_PER_SECOND), "--call-graph", "dwarf,40000"]
    program = [str(build / task.program), *(word.format(TUTORIALS) for word in task.options.split())]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(within(build, [*record, *program]), cwd=folder, check=True, stdout=subprocess.DEVNULL)
        text = subprocess.check_output(["perf", "script", "--no-inline", "-F", "ip,sym"], cwd=folder, text=True)
    stacks = (re.findall(r"^\s*[0-9a-f]+ (.+)$", sample, re.MULTILINE)[::-1] for sample in text.split("\n\n"))
    return Counter(filter(None, map(part_of, stacks)))


def describe(runs: list[Counter[str]]) -> str:
    total = sum(runs, Counter[str]())
    shares = ", ".join(f"{part} {count / total.total():.0%}" for part, count in total.most_common())
    return f"{statistics.median(run.total() for run in runs) / SAMPLES_PER_SECOND:.2f} s: {shares}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="the build folders, which take turns")
    parser.add_argument("--refinements", type=int, default=4, help="of the cube's 4³ cells")
    parser.add_argument("--turns", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.turns < 1:
        parser.error("there is nothing to run")
    turns = [
        [count_samples(build.resolve(), arguments.refinements) for build in arguments.builds]
        for _ in range(arguments.turns)
    ]
    for k, build in enumerate(arguments.builds):
        print(f"{build}: {describe([turn[k] for turn in turns])}")


if __name__ == "__main__":
    main()
