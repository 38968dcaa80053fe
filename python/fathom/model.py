"""An inverse problem."""

from __future__ import annotations

import difflib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._callbacks import Callbacks
from ._calls import c, decode, get, warn
from ._keys import merge, translate
from ._library import PETSc, ffi
from ._study import Description, Study
from ._vectors import check_vector, read_whole
from .errors import InputError
from .mesh import Box, Mesh
from .output.table import Array, Table
from .parts import Density, Parameter, Path, Rows
from .pde import PDE
from .posterior import Posterior, judge
from .results import Results

KEYWORDS = ("mesh", "sources", "data", "noise", "observe", "comm", "progress", "strict")
Term = Path | Density | Mapping[str, Any]


class Model:
    """A PDE, its unknown parameters with their priors, and data.

    Any further keyword is a key of a problem file, or a parameter such as `log_t=Field(...)`. A mistake is refused at
    once. All methods are collective, and their arrays are whole on every rank.

    Args:
        physics: The name of a ready density, a `Density` or a list of them; or a `PDE` with callbacks.
        mesh: A file from Gmsh, a `Box` or a `Mesh`.
        sources: A table of point sources.
        data: A table of measurements: a path, a DataFrame, a dictionary of columns or an array of rows. With a `PDE`
            it is the vector that the matrix in `observe` predicts from the state, and `prior` is a `Prior`.
        noise: The standard deviation of their errors.
        comm: The ranks, as a communicator of petsc4py or mpi4py; by default all.
        progress: Whether to show progress bars; by default in a terminal or a notebook.
    """

    def __init__(
        self,
        physics: Term | Sequence[Term] | PDE | None = None,
        *,
        mesh: Path | Box | Mesh | Mapping[str, Any] | None = None,
        sources: Rows | None = None,
        data: Rows | ArrayLike | None = None,
        noise: ArrayLike | None = None,
        comm: Any = None,
        progress: bool | None = None,
        **keys: Any,
    ) -> None:
        self._comm = PETSc.COMM_WORLD if comm is None else PETSc.Comm(comm)
        self._progress = sys.stderr.isatty() or "ipykernel" in sys.modules if progress is None else progress
        self._directory, self._file = os.getcwd(), keys.pop("_file", None)
        self._callbacks = None
        if isinstance(physics, PDE):
            observe, prior = keys.pop("observe", None), keys.pop("prior", None)
            if mesh is not None or sources is not None:
                raise InputError("A PDE object brings its own mesh and sources")
            self._callbacks = Callbacks(self._comm, physics, observe, data, noise, prior)
        elif isinstance(physics, str | os.PathLike) and os.fspath(physics).endswith((".yaml", ".yml")):
            raise InputError("Open a problem file with Model.load()")
        else:
            named = {"physics": physics, "mesh": mesh, "sources": sources, "data": data, "noise": noise}
            keys = {key: value for key, value in named.items() if value is not None} | keys
        self._keys = {} if self._file else translate({"laplace": True})
        self._keys |= self._translate(keys)
        self._own: Study | None = self._build({})
        self._fresh = True  # nothing has used it, so that a fit may take it

    @classmethod
    def load(cls, path: Path, **keys: Any) -> Self:
        """Build the model of a problem file. Keywords override its keys, as the program's command line does."""
        return cls(_file=os.fspath(path), **keys)

    def _translate(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        if self._file and any(isinstance(value, Parameter) for value in keys.values()):
            raise InputError("Change the parameter of a file by its keys, as in parameters_NAME_std=2")
        return translate(keys)

    def _build(self, keys: Mapping[str, Any]) -> Study:
        options = merge(self._keys | self._translate(keys))
        try:
            return Study(Description(self._comm, options, self._file, self._callbacks, self._directory, self._progress))
        except InputError as error:  # the library knows the options, but not the keywords
            unknown = re.search(r"Unknown option -(\w+)", str(error))
            if unknown and (near := difflib.get_close_matches(unknown[1], KEYWORDS, 1, 0.75)):
                error.args = (f"Unknown keyword {unknown[1]}. Did you mean {near[0]}?",)
            raise

    def fit(self, *, strict: bool = True, **keys: Any) -> Posterior:
        """Find the MAP point and, unless `laplace` is off, the Laplace approximation. Keywords override the model's.

        A run that does not converge raises `ConvergenceError`, or warns if `strict` is off.
        """
        study = self._own if self._fresh and not keys and self._own else self._build(keys)
        if study is self._own:
            self._own = None
        files, failures = study.solve()
        posterior = judge(self._comm, Posterior(files, study, strict), failures, strict)
        if files.summary.get("laplace_verdict") == "fails" and "mcmc_reason" not in files.summary:
            warn(self._comm, "The Laplace approximation does not hold. sample() gives the true standard deviations")
        return posterior

    def solve(self, **keys: Any) -> Results:
        """Solve the PDE alone, at the parameters' `truth` or else at their means."""
        study = self._build(keys | {"forward": True})
        files, failures = study.solve()
        study.close()
        return judge(self._comm, Results(files), failures, strict=True)

    def _study(self) -> Study:
        if self._own is None or not self._own.alive:
            self._own = self._build({})
        self._fresh = False
        return self._own

    @property
    def mean(self) -> Array:
        """The prior's mean. All unknowns together form such a vector, whose order depends on the number of ranks."""
        study = self._study()
        with study.using():
            return read_whole(get("Vec", c.FathomPriorGetMean, study.prior))

    def cost(self, m: ArrayLike) -> float:
        """Return the negative logarithm of the posterior's density, up to a constant; infinity if the PDE fails."""
        study, parts = self._study(), ffi.new("double[2]")
        with study.using():
            c.FathomModelComputeCost(study.model, study.vec(0, m, "m"), parts, parts + 1)
        return float(sum(parts))

    def gradient(self, m: ArrayLike) -> Array:
        """Return the derivatives of the cost. After `cost(m)` that takes only the adjoint solve."""
        study = self._study()
        with study.using():
            c.FathomModelComputeGradient(study.model, study.vec(0, m, "m"), study.vec(1))
            return read_whole(study.vec(1))

    def hessian(self, m: ArrayLike, v: ArrayLike) -> Array:
        """Return the Hessian of the cost at m, times v. The option `model_gauss_newton` chooses that approximation."""
        study, hessian = self._study(), ffi.new("Mat *")
        with study.using():
            c.FathomModelSetHessianPoint(study.model, study.vec(0, m, "m"))
            c.FathomModelGetHessians(study.model, hessian, ffi.NULL)
            c.MatMult(hessian[0], study.vec(0, v, "v"), study.vec(1))
            return read_whole(study.vec(1))

    def covariance(self, v: ArrayLike) -> Array:
        """Return the prior's covariance times v, which is a good preconditioner for the Hessian."""
        study = self._study()
        with study.using():
            c.FathomPriorApplyCovariance(study.prior, study.vec(0, v, "v"), study.vec(1))
            return read_whole(study.vec(1))

    def draw(self, count: int, seed: int = 0) -> Array:
        """Return samples of the prior, each a row like `mean`."""
        study = self._study()
        return study.draw(count, lambda index, vec: c.FathomPriorSample(study.prior, seed, index, vec))

    def check_derivatives(self) -> dict[str, float]:
        """Return the relative errors of the derivatives against differences, which should all be below 1e-5."""
        study = self._study()
        with study.using():
            c.FathomStudySetUp(study.handle)
            e = get("FathomDerivativeErrors", c.FathomModelCheckDerivatives, study.model, ffi.NULL, ffi.NULL)
            return {"gradient": e.gradient, "hessian": e.hessian, "gauss_newton": e.gaussNewton, "symmetry": e.symmetry}

    def split(self, m: ArrayLike) -> dict[str, Table]:
        """Return the part of a vector for each unknown: its `value`, its `index` in the vector, and any coordinates."""
        study = self._study()
        with study.using():
            whole = study.vec(0)
            values = check_vector(m, get("PetscInt", c.VecGetSize, whole), "m")
            study.vec(0, np.arange(len(values)), "m")
            parameter = get("FathomParameter", c.FathomModelGetParameter, study.model)
            tables = {} if parameter else {"m": Table(index=np.arange(len(values)))}
            while parameter and (name := get("const char *", c.FathomParameterGetUnknown, parameter, len(tables))):
                tables[decode(name)] = locate(study, parameter, name, whole)
        return {name: Table(table, value=values[table.index]) for name, table in tables.items()}

    def close(self) -> None:
        """Free the library's objects now, and not when the model is dropped. Its posteriors are not affected."""
        if self._own:
            self._own.close()
        self._own = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def locate(study: Study, parameter: Any, name: Any, numbers: Any) -> Table:
    """Return the places of a block's entries, and which of the `numbers` of the whole they have."""
    prior = get("FathomPrior", c.FathomParameterGetPrior, parameter, name)
    part = get("Vec", c.VecDuplicate, get("Vec", c.FathomPriorGetMean, prior))
    table = Table()
    if dm := get("DM", c.FathomPriorGetDM, prior):
        axes = ffi.new("PetscInt[3]")
        c.FathomMeshGetAxes(dm, axes, ffi.NULL)
        for axis in ("xyz"[k] for k in axes[0 : get("PetscInt", c.DMGetCoordinateDim, dm)]):
            c.FathomFieldFill(dm, axis.encode(), part)
            table[axis] = read_whole(part)
    c.FathomParameterGetBlock(parameter, name, numbers, part)
    table["index"] = read_whole(part).astype(int)
    c.VecDestroy(ffi.new("Vec *", part))
    return table
