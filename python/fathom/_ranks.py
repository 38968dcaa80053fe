"""What the ranks of a script do together. A failure of MPI ends the job."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any, TypeVar

from ._library import PETSc, ffi, lib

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
    lib.GlueBroadcast(comm.fortran, ffi.cast("char *", size), ffi.sizeof("long long"))
    content = content or bytearray(size[0])
    for start in range(0, len(content), CHUNK):
        lib.GlueBroadcast(comm.fortran, ffi.from_buffer(content) + start, min(CHUNK, len(content) - start))
    result: T = pickle.loads(content)
    if isinstance(result, OSError):
        raise result
    return result


def on_any(comm: Any, flags: Sequence[bool]) -> list[bool]:
    shared = ffi.new("PetscBool[]", list(flags))
    lib.GlueAny(comm.fortran, shared, len(flags))
    return list(shared)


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
