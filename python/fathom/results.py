"""What a run has found, as arrays."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from .output.files import Files
from .output.grid import list_values, read_grid
from .output.table import Array, Table, read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """The results of a run. `results[name]` is the table of a parameter.

    The tables have the columns of the program's files. Every rank has all of them, and nothing here is collective.
    """

    def __init__(self, files: Files) -> None:
        self._files = files

    @property
    def summary(self) -> dict[str, Any]:
        """The figures of the run, such as `cost`, `residual_sigmas` and `laplace_verdict`."""
        return self._files.summary

    @property
    def converged(self) -> bool:
        """Whether every stage succeeded."""
        return bool(self.summary["converged"])

    @cached_property
    def parameters(self) -> dict[str, Table]:
        """A table for each unknown. It has a row for each node, cell or zone, with `map` and `posterior_std`."""
        tables, kinds = self._files.tables, self.summary.get("parameters", {})
        grids = self._files.grids.items()
        found = {name: list_values(grid, kinds.get(name, "field") != "field") for name, grid in grids}
        if estimates := tables.get("estimates.csv"):
            found |= {str(name): estimates.rows(estimates.name == name) for name in dict.fromkeys(estimates.name)}
        return {name: found[name] for name in kinds if name in found} or found or self._list_entries()

    def _list_entries(self) -> dict[str, Table]:
        return {"m": table} if (table := self._files.tables.get("parameter.csv")) else {}

    def __getitem__(self, name: str) -> Table:
        if name not in self.parameters:
            raise KeyError(f"there is no unknown {name}; there are {', '.join(self.parameters)}")
        return self.parameters[name]

    def _table(self, *names: str) -> Table:
        """The rows of several files follow each other."""
        parts = [self._files.tables[f"{name}.csv"] for name in names if f"{name}.csv" in self._files.tables]
        if not parts:
            raise AttributeError(f"this run has no {names[0]}")
        columns = {name: column for part in parts for name, column in part.items()}
        blanks = {name: "" if column.dtype.kind == "U" else np.nan for name, column in columns.items()}
        sizes = [len(next(iter(part.values()))) for part in parts]
        return Table(
            (name, np.concatenate([part.get(name, np.full(n, blank)) for part, n in zip(parts, sizes, strict=True)]))
            for name, blank in blanks.items()
        )

    def _state(self, name: str) -> Table:
        content = self._files.contents[name]
        return read_table(content) if name.endswith(".csv") else list_values(read_grid(content), by_cell=False)

    @property
    def state(self) -> Table:
        """The PDE's solution at its nodes: `state`, or a column for each source or field. In time it is the last."""
        return self._state("state.csv" if "state.csv" in self._files.names else "state.vtu")

    @property
    def frames(self) -> dict[float, Table]:
        """The states by their times. The option `output_frames` tells how many there are."""
        if "state.pvd" not in self._files.names:
            raise AttributeError("this run has no frames: it needs a PDE in time, and output_frames")
        sets = ElementTree.fromstring(self._files.contents["state.pvd"]).iter("DataSet")
        return {float(item.attrib["timestep"]): self._state(item.attrib["file"]) for item in sets}

    @property
    def observations(self) -> Table:
        """The data in `value`, beside `predicted`."""
        return self._table("observations")

    @property
    def predictions(self) -> Table:
        """The predictions at points, and then the integrals and fluxes."""
        return self._table("predictions", "integrals")

    @property
    def history(self) -> Table:
        """The Newton steps."""
        return self._table("history")

    @property
    def spectrum(self) -> Table:
        """The eigenvalues of the Laplace approximation."""
        return self._table("spectrum")

    @property
    def candidates(self) -> Table:
        """The candidates of a design, with their `worth`."""
        return self._table("design")

    @property
    def choices(self) -> Table:
        """The candidates that a design has chosen, in their order, with the information `gain` of each."""
        chosen = self.candidates.rows(np.array(self.summary["design_rows"], dtype=int))
        return Table(chosen, gain=np.array(self.summary["design_information_gain"], dtype=float))

    @property
    def draws(self) -> dict[str, Array]:
        """The numbers that the Markov chains have watched, each by chain, draw and any index of its own."""
        table = self._table("chains")
        shape = (len(np.unique(table.pop("chain"))), len(np.unique(table.pop("draw"))))
        series: dict[str, list[Array]] = {}
        for name, column in table.items():
            series.setdefault(re.sub(r"\[\d+\]$", "", name), []).append(column.reshape(shape))
        return {name: x[0] if name in table else np.stack(x, axis=-1) for name, x in series.items()}

    @property
    def chains(self) -> Any:
        """The draws as ArviZ's data, in the group `posterior`."""
        import arviz

        if arviz.__version__.startswith("0."):
            return arviz.from_dict(posterior=self.draws)
        return arviz.from_dict({"posterior": self.draws})

    def plot(
        self, *parts: str, slices: Mapping[str, float | Sequence[float]] | None = None, component: int = 0
    ) -> Figure:
        """Draw the report, or only some of its rows: the names of parameters, `series`, `chains`, `design` or `fit`.

        `slices={"z": 0.25}` chooses where a 3D mesh is cut.
        """
        from matplotlib import pyplot

        from .output.report import draw

        planes = [("xyz".index(axis), float(x)) for axis, levels in (slices or {}).items() for x in np.ravel(levels)]
        return draw(self._files, parts, planes, component, pyplot.figure)

    def __repr__(self) -> str:
        return self._files.describe()


def load(directory: str | PathLike[str]) -> Results:
    """Read the results that the program, or any study, has written to a directory."""
    return Results(Files.load(Path(directory)))
