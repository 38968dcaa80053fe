"""What the ranks of a script do together."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from ._calls import c, get
from ._library import PETSc, ffi, lib
from .errors import InputError
from .output.table import Array

T = TypeVar("T")
CHUNK = 1 << 30  # MPI counts in 32 bits


def on_first(comm: Any, function: Callable[[], T]) -> T:
    """Call a function on rank 0. All ranks get its result, or its error with a file."""
    if comm.size == 1:
        return function()
    content = bytearray()
    if comm.rank == 0:
        try:
            content = bytearray(pickle.dumps(function()))
        except OSError as error:
            content = bytearray(pickle.dumps(error))
    size = ffi.new("long long *", len(content))
    c.GlueBroadcast(comm.fortran, ffi.cast("char *", size), ffi.sizeof("long long"))
    content = content or bytearray(size[0])
    for start in range(0, len(content), CHUNK):
        c.GlueBroadcast(comm.fortran, ffi.from_buffer(content) + start, min(CHUNK, len(content) - start))
    result: T = pickle.loads(content)
    if isinstance(result, OSError):
        raise result
    return result


def on_any(comm: Any, flags: Sequence[bool]) -> list[bool]:
    shared = ffi.new("PetscBool[]", list(flags))
    c.GlueAny(comm.fortran, shared, len(flags))
    return list(shared)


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


def read_whole(comm: Any, vec: Any) -> Array:
    part = read_part(vec)
    if comm.size == 1:
        return part
    shared = PETSc.Vec().createWithArray(part, size=(len(part), None), comm=comm)
    scatter, whole = PETSc.Scatter.toAll(shared)
    scatter.scatter(shared, whole)
    values = np.array(whole.array_r)
    for item in (scatter, whole, shared):
        item.destroy()
    return values


def write_whole(vec: Any, values: Any, what: str) -> None:
    ends = ffi.new("PetscInt[2]")
    c.VecGetOwnershipRange(vec, ends, ends + 1)
    write_part(vec, check_vector(values, get("PetscInt", c.VecGetSize, vec), what)[ends[0] : ends[1]], what)


def end_together() -> None:
    """An exception that ends one rank alone would leave the others waiting for it."""
    before, comm = sys.excepthook, PETSc.COMM_WORLD.duplicate()

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        before(kind, error, traceback)
        sys.stdout.flush()
        sys.stderr.flush()
        lib.GlueMeetOrAbort(comm.fortran)

    sys.excepthook = hook


if PETSc.COMM_WORLD.size > 1:
    end_together()
