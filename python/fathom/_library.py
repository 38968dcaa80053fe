"""Starts PETSc, and loads the library into it."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import petsc4py

BUILD: dict[str, Any] = json.loads(Path(__file__).with_name("build.json").read_text())


def start_petsc() -> Any:
    """PETSc's libraries get the defaults of the program, but NumPy and child processes do not."""
    import_module("numpy")
    defaults = {name: value for name, value in BUILD["environment"].items() if name not in os.environ}
    os.environ.update(defaults)
    try:
        return import_module("petsc4py.PETSc")
    finally:
        for name in defaults:
            del os.environ[name]


def load_library(petsc: Any) -> Any:
    """Another version is refused before it is loaded. The library itself compares the configuration and the MPI."""
    version = ".".join(map(str, petsc.Sys.getVersion()[:2]))
    mismatch = ImportError(
        f"Fathom was built for PETSc {BUILD['petsc']} in {BUILD['petsc_dir']}, but petsc4py runs PETSc {version} in "
        f"{petsc4py.get_config()['PETSC_DIR']}. Both need the same PETSc and MPI: install Fathom again with that "
        "PETSC_DIR."
    )
    if version != BUILD["petsc"]:
        raise mismatch
    native = import_module("._native", __package__)
    if native.lib.FathomRegisterAll():
        raise mismatch
    return native


PETSc: Any = start_petsc()
_native = load_library(PETSc)
ffi: Any = _native.ffi
lib: Any = _native.lib
