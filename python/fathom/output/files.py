"""The files of one run, as its summary lists them."""

from __future__ import annotations

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from .grid import Grid, read_grid
from .table import Table, read_table

VERDICTS = {"holds": "holds", "rough": "is rough", "fails": "DOES NOT HOLD"}


class Files:
    """Their contents are held, since a later run may replace them on the disk."""

    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents
        self.summary: dict[str, Any] = json.loads(contents["summary.json"])
        self.names: list[str] = self.summary["files"]
        self.forward = self.summary["reason"] == "FORWARD"

    @staticmethod
    def load(directory: Path, frames: bool = True) -> Files:
        names = json.loads((directory / "summary.json").read_bytes())["files"]
        unwanted = r"chains\.nc" + r"|state.*_t\d+\.vtu" * (not frames)
        return Files({name: (directory / name).read_bytes() for name in names if not re.fullmatch(unwanted, name)})

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {name: read_table(self.contents[name]) for name in self.names if re.fullmatch(r"(?!state).*\.csv", name)}

    @cached_property
    def grids(self) -> dict[str, Grid]:
        """Those of the parameters, by their names."""
        files = [name for name in self.names if re.fullmatch(r"parameter.*\.vtu", name)]
        kinds = self.summary.get("parameters", {"m": "field"})
        names = [name for name, kind in kinds.items() if kind not in ("scalar", "known")]
        return {name: read_grid(self.contents[file]) for name, file in zip(names, files, strict=False)}

    def describe(self) -> str:
        """Return what a reader must know of the run, in a line or two."""
        summary = self.summary
        if self.forward:
            return "A forward solve" + " that FAILED" * (not summary["converged"])
        text = (
            f"{summary['observations']:,} observations, {summary['newton_iterations']} Newton steps, "
            f"{summary['hessian_applications']} Hessian applications"
        )
        if summary["converged"] and not summary.get("fits_data", True):
            text = f"THE MODEL DOES NOT FIT: {text}"
        if invented := summary.get("synthetic_observations"):
            share = "" if invented == summary["observations"] else f" ({invented:,} of them)"
            text = f"SYNTHETIC DATA{share}: {text}"
        if not summary["converged"]:
            mixed = summary.get("mcmc_reason", "CONVERGED") == "CONVERGED"
            text = f"NOT CONVERGED ({summary['reason'] if mixed else 'the chains have not mixed'}): {text}"
        if verdict := VERDICTS.get(summary.get("laplace_verdict", "")):
            text += f"\nThe Laplace approximation {verdict}. {summary['laplace_advice']}"
        return text
