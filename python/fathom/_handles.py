"""The library's objects behind a model or a posterior, and when they are destroyed.

Destruction is collective, but each rank collects its garbage when it likes. So on several ranks, what has been dropped
waits until they all have dropped it and meet again.
"""

from __future__ import annotations

import atexit
import shutil
from typing import Any

from . import _calls
from ._calls import c
from ._library import PETSc, ffi, lib
from ._ranks import on_any


class Handles:
    """Each has an options database of its own, so that models neither see nor disturb each other."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self.options, self.problem, self.study = (
            ffi.new(f"{kind} *") for kind in ("PetscOptions", "FathomProblem", "FathomStudy")
        )
        self.vecs: list[Any] = []
        self.context: Any = None  # of callbacks
        self.folder: str | None = None  # on rank 0
        self.dropped = False
        c.PetscOptionsCreate(self.options)
        living.append(self)

    def destroy(self) -> None:
        """After an error the objects may refuse; that must not hide the error."""
        if self not in living:
            return
        living.remove(self)
        lib.PetscOptionsPush(self.options[0])
        for vec in self.vecs:
            lib.VecDestroy(ffi.new("Vec *", vec))
        if self.problem[0]:  # which owns the study
            lib.FathomProblemDestroy(self.problem)
        else:
            lib.FathomStudyDestroy(self.study)
        lib.PetscOptionsPop()
        lib.PetscOptionsDestroy(self.options)
        self.context = None
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def drop(self) -> None:
        self.dropped = True
        if self.comm.size == 1 and _calls.lock.acquire(blocking=False):
            try:
                if not _calls.busy:
                    self.destroy()
            finally:
                _calls.lock.release()


living: list[Handles] = []


def sweep(comm: Any) -> None:
    """Collective. Destroys what all ranks have dropped."""
    own = [handles for handles in living if handles.comm.fortran == comm.fortran]
    for handles, held in zip(own, on_any(comm, [not handles.dropped for handles in own]), strict=True):
        if not held:
            handles.destroy()


@atexit.register
def destroy_all() -> None:
    """petsc4py ends PETSc after this."""
    while living and not PETSc.Sys.isFinalized():
        living[-1].destroy()
