"""The MAP point with its uncertainty, and the stages that build on it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from ._calls import c, get, warn
from ._keys import flatten
from ._library import ffi
from ._study import Study
from ._vectors import read_whole
from .errors import ConvergenceError, InputError
from .output.files import Files
from .output.table import Array, Table
from .parts import Path, Rows
from .results import Results

R = TypeVar("R", bound=Results)


def judge(comm: Any, results: R, failures: list[str], strict: bool) -> R:
    if results.converged:
        return results
    cause = ". ".join(failures) or "the MAP point or its Laplace approximation has not converged"
    if not strict:
        warn(comm, f"NOT CONVERGED: {cause}")
        return results
    error = ConvergenceError(cause)
    error.results = results
    raise error


class Posterior(Results):
    """The results of `Model.fit()`, from which predictions, designs and chains go on.

    The methods are collective, and leave these results as they are. Those of a stage take its options without their
    prefix, and write files only if they get an `output_dir`.
    """

    def __init__(self, files: Files, study: Study, strict: bool) -> None:
        super().__init__(files)
        self._study, self._strict = study, strict

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the results, and not the library's objects."""
        return Results, (self._files,)

    def _revive(self) -> Study:
        """After an interruption or `close()`, the fit is repeated. Its files stay as they are."""
        if not self._study.alive:
            self._study = Study(self._study.description.for_repeat())
            self._study.solve()
        return self._study

    def _go_on(self, strict: bool | None, **stages: Any) -> Results:
        options = {key: value for stage, keys in stages.items() for key, value in flatten(stage, keys).items()}
        if self._study.description.callbacks and any(key.startswith(("predict_", "design_")) for key in options):
            raise InputError("Predictions and designs need a density. For callbacks, use covariance() or draw()")
        files, failures = self._revive().go_on(options)
        return judge(self._study.comm, Results(files), failures, self._strict if strict is None else strict)

    def predict(self, points: Rows | None = None, *, output_dir: Path | None = None, **options: Any) -> Table:
        """Return the state at some points, or `flux`, `outflow`, `integral` or `boundary_integral` of groups.

        The table has `predicted`, `prior_std` and `posterior_std`. `samples=100` adds the statistics of so many solves.
        """
        if points is None and not options.keys() & {"flux", "outflow", "integral", "boundary_integral"}:
            raise InputError("Give points, flux, outflow, integral or boundary_integral to predict")
        return self._go_on(None, predict={"file": points} | options, output_dir=output_dir).predictions

    def design(
        self,
        candidates: Rows,
        count: int | None = None,
        *,
        predict: Mapping[str, Any] | None = None,
        output_dir: Path | None = None,
        **options: Any,
    ) -> Results:
        """Choose the next measurements. The results have `choices` and `candidates`.

        They teach the most about the parameters or, with `predict={"flux": "river"}`, about the first such prediction.
        """
        keys = {"file": candidates, "count": count, "prediction": 0 if predict else None} | options
        return self._go_on(None, design=keys, predict=name_points(predict), output_dir=output_dir)

    def sample(
        self,
        *,
        predict: Mapping[str, Any] | None = None,
        strict: bool | None = None,
        output_dir: Path | None = None,
        **options: Any,
    ) -> Results:
        """Sample the true posterior by Markov chains, with options such as `ess`, `max_draws` and `seed`.

        The results have `chains`, and their tables have `mcmc_mean`, `mcmc_std` and quantiles. `predict` takes the
        arguments of `predict()`, and has the chains follow those.
        """
        keys = {f"mcmc_{key}": value for key, value in options.items()}
        return self._go_on(strict, mcmc=True, predict=name_points(predict), output_dir=output_dir, **keys)

    @property
    def vector(self) -> Array:
        """The MAP point as the one vector that `Model.cost()` takes."""
        study = self._revive()
        with study.using():
            return read_whole(get("Vec", c.TaoGetSolution, get("struct _p_Tao *", c.FathomStudyGetTao, study.handle)))

    def draw(self, count: int, seed: int = 0) -> Array:
        """Return samples of the Laplace approximation, each a row like `vector`."""
        study = self._revive()
        return study.draw(count, lambda k, vec: c.FathomLaplaceSample(study.laplace, seed, k, 1, ffi.new("Vec *", vec)))

    def covariance(self, v: ArrayLike) -> Array:
        """Return the covariance of the Laplace approximation times a vector."""
        study = self._revive()
        with study.using():
            c.FathomLaplaceApplyCovariance(study.laplace, study.vec(0, v, "v"), study.vec(1))
            return read_whole(study.vec(1))

    def close(self) -> None:
        """Free the library's objects now. The results stay."""
        self._study.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def name_points(keys: Mapping[str, Any] | None) -> dict[str, Any]:
    return {"file" if key == "points" else key: value for key, value in (keys or {}).items()}
