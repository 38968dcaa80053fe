"""The picture of a run, row by row."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure, SubFigure

from .curves import draw_curves, draw_series, split_fields
from .files import Files
from .grid import Grid, read_grid
from .maps import choose_fields, choose_level, choose_window, draw_maps, draw_profile
from .stages import draw_chains, draw_design
from .style import SETTINGS
from .table import Array, Table

Plane = tuple[int, float]  # the axis across it, and its place on that


class Row(NamedTuple):
    name: str
    height: float
    draw: Callable[[SubFigure], None]


def find_sites(observations: list[Table], axes: str) -> Array:
    ends = [(table, end) for table in observations for end in ("", "_ref") if axes[0] + end in table]
    located = [np.column_stack([table[axis + end] for axis in axes]) for table, end in ends]
    sites = np.unique(np.concatenate([np.empty((0, len(axes))), *located]), axis=0)
    return np.asarray(sites[np.isfinite(sites).all(axis=1)])


def plan_profile(name: str, x: Array, fields: dict[str, Array], label: str) -> Row:
    return Row(name, 3.5, lambda figure: draw_profile(figure.subplots(), x, fields, label))


def plan_map(name: str, grid: Grid, sites: Array, planes: list[Plane], component: int, label: str) -> Row:
    fields = choose_fields(grid.fields, component)
    if grid.dim == 1:
        return plan_profile(name, grid.points[:, 0], fields, "x")
    draw = partial(draw_maps, grid=grid, fields=fields, sites=sites, planes=planes, label=label)
    return Row(name, 3.5 * max(len(planes), 1), draw)


def plan_curves(files: Files, observations: list[Table]) -> list[Row]:
    tables, summary = files.tables, files.summary
    rows = [Row("series", 3.1, partial(draw_series, table=table)) for table in observations if "time" in table][:1]
    if "chains.csv" in tables:
        rows.append(Row("chains", 3.6, partial(draw_chains, tables=tables)))
    if "design.csv" in tables:
        rows.append(Row("design", 3.6, partial(draw_design, design=tables["design.csv"], summary=summary)))
    if observations or not files.forward:
        height = 3.1 * (1 + (len(split_fields(observations)) > 1))
        rows.append(Row("fit", height, partial(draw_curves, tables=tables, summary=summary)))
    return rows


def plan(files: Files, planes: list[Plane], component: int) -> tuple[str, list[Row]]:
    """Return the headline and the rows. Without a parameter to show, the first is the state."""
    grids = {} if files.forward else files.grids
    if not grids and "parameter.csv" not in files.tables:
        states = [name for name in files.names if re.fullmatch(r"state(_\d+)?\.vtu", name)]
        grids = {"state": read_grid(files.contents[states[0]])} if states else {}
    first = next(iter(grids.values()), None)
    dim = first.dim if first else 1
    observations = [table for name, table in files.tables.items() if name.startswith("observations")]
    sites = find_sites(observations, first.axes if first else "x")
    if planes and dim < 3:
        raise ValueError("a slice needs a mesh of three dimensions")
    if first and dim == 3 and not planes:
        planes = [(axis, choose_level(*choose_window(first, sites)[:, axis])) for axis in (2, 1)]
    rows = [plan_map(name, g, sites, planes, component, f"{name}: " * (len(grids) > 1)) for name, g in grids.items()]
    if not grids and (listed := files.tables.get("parameter.csv")):
        fields = choose_fields({name: column[:, None] for name, column in listed.items()}, component)
        rows.append(plan_profile("m", np.arange(len(next(iter(fields.values())))), fields, "entry"))
    title = files.describe().split("\n")
    if len(sites) and dim > 1 and not files.forward:
        title[0] += ". Dots mark the observations" + " near each slice" * bool(planes)
    return "\n".join(title), rows + plan_curves(files, observations)


def draw(
    files: Files,
    parts: Sequence[str] = (),
    planes: Sequence[Plane] = (),
    component: int = 0,
    create: Callable[..., Figure] = Figure,
) -> Figure:
    """Draw the rows with the names in `parts`, or else all."""
    title, rows = plan(files, list(planes), component)
    if missing := set(parts) - {row.name for row in rows}:
        raise ValueError(f"there is no {min(missing)} to draw; there are {', '.join(row.name for row in rows)}")
    rows = [row for row in rows if row.name in parts or not parts]
    heights = [row.height for row in rows]
    good = files.summary["converged"] and files.summary.get("fits_data", True)
    with rc_context(SETTINGS):
        figure = create(figsize=(12, sum(heights) + 0.3), layout="constrained")
        figure.suptitle(title, fontsize=12, color="black" if good else "red")
        for row, part in zip(
            rows, figure.subfigures(len(rows), squeeze=False, height_ratios=heights).flat, strict=True
        ):
            row.draw(part)
    return figure
