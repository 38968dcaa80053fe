"""The command `fathom` of a wheel. It starts the program, and does not import the package, which would start MPI."""

import json
import os
import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).with_name("fathom")
    defaults = json.loads((package / "build.json").read_text())["environment"]
    program = str(package / "bin/fathom")
    os.execve(program, [program, *sys.argv[1:]], {"FATHOM_PYTHON": sys.executable, **defaults, **os.environ})
