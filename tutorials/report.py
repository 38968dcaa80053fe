#!/usr/bin/env python3
"""Draws the report picture of a run with the code of the Python package. It needs no petsc4py. See docs/output.md."""

import sys
from importlib import import_module
from pathlib import Path

# An installation has the folder `output` beside this script.
sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "python/fathom"))
sys.dont_write_bytecode = True
try:
    command = import_module("output.command")
except ImportError as error:
    sys.exit(f"report.py needs NumPy and Matplotlib ({error}). Install them, or use `make report`.")
command.main()
