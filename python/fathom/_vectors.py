"""Copies between PETSc's vectors and NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._calls import c, get
from ._library import ffi
from .errors import InputError
from .output.table import Array


def read_part(vec: Any) -> Array:
    """Return a copy of this rank's entries."""
    size, entries = get("PetscInt", c.VecGetLocalSize, vec), ffi.new("const double **")
    c.VecGetArrayRead(vec, entries)
    values = np.frombuffer(ffi.buffer(entries[0], 8 * size)).copy()
    c.VecRestoreArrayRead(vec, entries)
    return values


def write_part(vec: Any, values: Any, what: str) -> None:
    size, entries = get("PetscInt", c.VecGetLocalSize, vec), ffi.new("double **")
    values = check_vector(values, size, what)
    c.VecGetArrayWrite(vec, entries)
    ffi.memmove(entries[0], values, values.nbytes)
    c.VecRestoreArrayWrite(vec, entries)


def check_vector(values: Any, size: int, what: str) -> Array:
    array = np.asarray(values)
    if array.shape != (size,) or array.dtype.kind not in "fiu":
        raise InputError(f"{what} must be {size} real numbers, not {array.dtype} of the shape {array.shape}")
    return np.ascontiguousarray(array, dtype=float)


def read_whole(vec: Any) -> Array:
    values = np.empty(get("PetscInt", c.VecGetSize, vec))
    c.GlueGather(vec, ffi.from_buffer("double[]", values))
    return values


def write_whole(vec: Any, values: Any, what: str) -> None:
    ends = ffi.new("PetscInt[2]")
    c.VecGetOwnershipRange(vec, ends, ends + 1)
    write_part(vec, check_vector(values, get("PetscInt", c.VecGetSize, vec), what)[ends[0] : ends[1]], what)
