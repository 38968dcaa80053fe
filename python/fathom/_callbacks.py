"""Hands a `PDE`, its data and its prior to the library."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from . import _calls
from ._calls import c, keep_exception
from ._library import PETSc, ffi, lib
from ._ranks import on_any
from ._vectors import check_vector, read_part, write_part, write_whole
from .errors import Error, InputError
from .pde import PDE, Point, Prior

BLOCKS = {lib.FATHOM_BLOCK_WUU: "uu", lib.FATHOM_BLOCK_WUM: "um", lib.FATHOM_BLOCK_WMM: "mm"}


class Callbacks:
    """The parts of a model with callbacks. Its arrays are copies."""

    def __init__(self, comm: Any, pde: PDE, observe: Any, data: Any, noise: Any, prior: Any) -> None:
        if observe is None or data is None or noise is None or not isinstance(prior, Prior):
            raise InputError("A model of a PDE object needs observe, data, noise, and a fathom.Prior in prior")
        self.comm, self.pde = comm, pde
        given = {"observe": observe, "K": prior.K, "M": prior.M}
        self.B, self.K, self.M = (self.convert(matrix, name) for name, matrix in given.items())
        self.data = check_vector(data, self.B.size[0], "data").copy()
        self.sigmas, self.mean = (
            check_vector(np.full(size, values) if np.ndim(values) == 0 else values, size, name).copy()
            for name, values, size in (("noise", noise, self.B.size[0]), ("The mean", prior.mean, self.K.size[0]))
        )
        if not np.isfinite(self.data).all():
            raise InputError(f"Datum {np.isfinite(self.data).argmin()} is not finite; leave out its row")

    def convert(self, matrix: Any, name: str) -> Any:
        if isinstance(matrix, PETSc.Mat):
            if matrix.comm.size != self.comm.size:
                raise InputError(f"{name} is on {matrix.comm.size} ranks, and the model on {self.comm.size}")
            return matrix
        if self.comm.size > 1:
            raise InputError(f"On several ranks {name} must be a PETSc.Mat; or give comm=PETSc.COMM_SELF")
        if hasattr(matrix, "tocsr"):
            rows = matrix.tocsr(copy=True)
            rows.sum_duplicates()
            csr = (rows.indptr.astype(PETSc.IntType), rows.indices.astype(PETSc.IntType), rows.data)
            return PETSc.Mat().createAIJ(rows.shape, csr=csr, comm=self.comm)
        if np.ndim(matrix) != 2:
            raise InputError(f"{name} must be a matrix")
        array = np.array(matrix, dtype=float, order="F")
        return PETSc.Mat().createDense(array.shape, array=array, comm=self.comm).convert("aij", PETSc.Mat())

    def create_study(self, context: Any, study: Any) -> None:
        """`context` is a handle of these callbacks and the options."""
        table = ffi.new("FathomPDECallbacks *", {"solve": lib.pde_solve, "linearize": lib.pde_linearize})
        table.solveLinearized, table.applyC, table.linear = lib.pde_solve_linearized, lib.pde_apply_c, self.pde.linear
        if type(self.pde).apply_w is not PDE.apply_w:
            table.applyW = lib.pde_apply_w
        with ExitStack() as stack:
            vecs = []
            for matrix, values in ((self.B, self.data), (self.B, self.sigmas), (self.K, self.mean)):
                vec = matrix.createVecLeft()
                stack.callback(vec.destroy)
                vecs.append(ffi.cast("Vec", vec.handle))
                write_whole(vecs[-1], values, "A vector")
            B, K, M = (ffi.cast("Mat", matrix.handle) for matrix in (self.B, self.K, self.M))
            c.GlueCreateStudy(table, context, B, vecs[0], vecs[1], K, M, vecs[2], study)


def run(context: Any, name: str, call: Callable[[PDE], Any], result: Any = None, converged: Any = None) -> int:
    """The user's solvers see the user's options. An exception on any rank ends the run on all."""
    callbacks, options = ffi.from_handle(context)
    listener = _calls.listener
    lib.PetscOptionsPop()
    try:
        values = call(callbacks.pde)
        if values is None and converged:
            converged[0] = False
        elif result:
            write_part(result, values, f"What {name}() returns")
    except BaseException as error:
        listener.raised = error
    finally:
        lib.PetscOptionsPush(options)
    if not on_any(callbacks.comm, [listener.raised is not None])[0]:
        return 0
    listener.raised = listener.raised or Error(f"{name}() has raised an exception on another rank")
    return int(lib.PETSC_ERR_SIG)


def read_point(at: Any) -> Point:
    return Point(*(read_part(vec) if vec else np.empty(0) for vec in (at.u, at.m, at.p)))


extern = ffi.def_extern(error=lib.PETSC_ERR_SIG, onerror=keep_exception)


@extern
def pde_solve(m: Any, u: Any, converged: Any, context: Any) -> int:
    return run(context, "solve", lambda pde: pde.solve(read_part(m), read_part(u)), u, converged)


@extern
def pde_linearize(m: Any, u: Any, context: Any) -> int:
    return run(context, "linearize", lambda pde: pde.linearize(read_part(m), read_part(u)))


@extern
def pde_solve_linearized(at: Any, transpose: bool, rtol: float, b: Any, x: Any, converged: Any, context: Any) -> int:
    def call(pde: PDE) -> Any:
        return pde.solve_linearized(read_point(at), read_part(b), transpose, rtol)

    return run(context, "solve_linearized", call, x, converged)


@extern
def pde_apply_c(at: Any, transpose: bool, x: Any, y: Any, context: Any) -> int:
    return run(context, "apply_c", lambda pde: pde.apply_c(read_point(at), read_part(x), transpose), y)


@extern
def pde_apply_w(at: Any, block: int, transpose: bool, x: Any, y: Any, context: Any) -> int:
    name: Any = "mu" if transpose else BLOCKS[block]
    return run(context, "apply_w", lambda pde: pde.apply_w(read_point(at), name, read_part(x)), y)
