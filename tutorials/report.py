#!/usr/bin/env python3
"""Draw the report picture of an inversion from the directory that a FathomStudy wrote. See docs/output.md."""

from __future__ import annotations

import argparse
import base64
import csv
import itertools
import json
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

try:
    import numpy as np
    from matplotlib import rcParams
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure
    from matplotlib.ticker import MaxNLocator
    from numpy.typing import NDArray
except ImportError as error:
    sys.exit(f"report.py needs NumPy and Matplotlib ({error}). Install them, or use `make report`.")

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = dict[str, Array]

# VTK's cell types: the dimension, and whether the cell is a simplex.
SHAPES = {
    code: shape
    for shape, codes in {
        (1, True): (3, 21, 68),
        (2, True): (5, 22, 69),
        (2, False): (9, 28, 70),
        (3, True): (10, 24, 71),
        (3, False): (12, 29, 72),
    }.items()
    for code in codes
}
CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
TITLES = {"truth": "Truth", "map": "MAP point", "sample_1": "A posterior sample", "posterior_std": "Standard deviation"}
VERDICTS = {"holds": "holds", "rough": "is rough", "fails": "DOES NOT HOLD"}
SAMPLED = {"mcmc_mean": "Mean of the chains", "mcmc_std": "Their standard deviation"}
BLUE, ORANGE, GREY = "#2166ac", "#d6604d", "#666666"
TEXTS = ("source", "field", "name", "zone", "kind")  # the columns that hold no numbers
MARK = "Fathom's report.py"  # in the metadata of the pictures
PANELS, CURVES = 3, 5  # the most that show series in time, and the most series in each
NEAR = 0.1  # a slice shows the observations within this share of the mesh's extent


class ReportError(Exception):
    """The input cannot be drawn."""


@dataclass
class Grid:
    """Fields at points. Each cell is the union of linear simplices, `pieces`, among its points."""

    dim: int
    axes: str  # the names of the coordinates
    points: Array
    cells: Array
    pieces: Array
    fields: Table


def split_cell(dim: int, simplex: bool, degree: int) -> tuple[Array, Array]:
    """Return the weights of a cell's corners at its lattice points, and Kuhn's simplices among those."""
    # A simplex is the part of the cube whose coordinates descend.
    steps = [s for s in itertools.product(range(degree + 1), repeat=dim) if not simplex or list(s) == sorted(s)[::-1]]
    number = {s: i for i, s in enumerate(steps)}
    pieces = []
    for start, order in itertools.product(steps, itertools.permutations(range(dim))):
        path = [tuple(s + (axis in order[:k]) for axis, s in enumerate(start)) for k in range(dim + 1)]
        if all(s in number for s in path):
            pieces.append([number[s] for s in path])
    t = np.array(steps) / degree
    if simplex:
        return -np.diff(t, axis=1, prepend=1, append=0), np.array(pieces)
    return np.where(CUBE[: 2**dim, :dim], t[:, None], 1 - t[:, None]).prod(axis=2), np.array(pieces)


def find_pieces(dim: int, simplex: bool, points: Array, cells: Array) -> Array:
    """Return the simplices of a cell in the file's order of points, which the straightest cell reveals."""
    degree = 1
    while len((split := split_cell(dim, simplex, degree))[0]) < cells.shape[1]:
        degree += 1
    weights, pieces = split
    for cell in cells:
        x = points[cell]
        order = np.linalg.norm((weights @ x[: weights.shape[1]])[:, None] - x, axis=2).argmin(axis=1)
        if len(set(order)) == len(order):
            return order[pieces]
    return find_pieces(dim, simplex, points, cells[:, : weights.shape[1]])


def read_grid(path: Path) -> Grid:
    root = ElementTree.parse(path).getroot()
    order = ">" if root.get("byte_order") == "BigEndian" else "<"
    arrays = {}
    for node in root.iter("DataArray"):
        kind = np.dtype(node.attrib["type"].lower()).newbyteorder(order)
        values = np.frombuffer(base64.b64decode(node.text or ""), kind, offset=8)
        arrays[node.attrib["Name"]] = values.reshape(-1, int(node.get("NumberOfComponents", 1)))
    dim, simplex = SHAPES[int(arrays.pop("types")[0, 0])]
    points = arrays.pop("Points")
    kept = sorted(np.argsort(-np.ptp(points, axis=0))[:dim])  # a section lies in any coordinate plane
    points = points[:, kept]
    if root.find(".//PointData[@Vectors]") is not None:  # the fields have been filled up to three components
        arrays |= {name: values[:, kept] for name, values in arrays.items() if values.shape[1] == 3}
    cells = arrays.pop("connectivity").reshape(len(arrays.pop("offsets")), -1)
    return Grid(
        dim, "".join("xyz"[axis] for axis in kept), points, cells, find_pieces(dim, simplex, points, cells), arrays
    )


def read_table(path: Path) -> Table:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        names, *rows = csv.reader(file)
    columns = {name: np.array([row[k] for row in rows], dtype=str) for k, name in enumerate(names)}
    return {name: x if name in TEXTS else np.where(x == "", "nan", x).astype(float) for name, x in columns.items()}


def simplices(grid: Grid, data: Array, cells: Array) -> Array:
    """Return the data of the points at the corners of the simplices that make up some cells."""
    values, pieces = data[cells], grid.pieces
    if cells.shape[1] == 2**grid.dim:
        # The diagonals of coarse multilinear cells would show as streaks.
        weights, pieces = split_cell(grid.dim, False, int(np.clip(np.sqrt(10000 / max(len(cells), 1)), 1, 5)))
        values = values[:, :1] + weights @ (values - values[:, :1])
    return values[:, pieces].reshape(-1, grid.dim + 1, data.shape[1])


def cut(grid: Grid, data: Array, axis: int, level: float) -> Array:
    """Return the data, which begin with the coordinates, on the triangles in which a plane meets a 3D grid."""
    # A plane along faces moves off them, towards the middle of the mesh.
    heights = grid.points[:, axis]
    shifted = level + 1e-7 * np.ptp(heights) * (1 if level < heights.mean() else -1)
    above = (heights > shifted)[grid.cells]
    tetrahedra = simplices(grid, data, grid.cells[above.any(axis=1) & ~above.all(axis=1)])
    tetrahedra = np.take_along_axis(tetrahedra, tetrahedra[..., axis, None].argsort(axis=1), axis=1)
    below = (tetrahedra[..., axis] <= shifted).sum(axis=1)
    triangles = []
    # With so many corners below the plane, a triangle's corners lie on the edges from these to those.
    for count, lower, upper in ((1, "000", "123"), (3, "012", "333"), (2, "001", "233"), (2, "011", "232")):
        a, b = (tetrahedra[below == count][:, [int(c) for c in corners]] for corners in (lower, upper))
        triangles.append(a + (b - a) * ((shifted - a[..., axis]) / (b - a)[..., axis])[..., None])
    if not sum(map(len, triangles)):
        raise ReportError(f"the plane {'xyz'[axis]} = {level:.10g} misses the mesh; choose another with --slice")
    return np.concatenate(triangles)


def colour_levels(name: str, fields: Table) -> Array:
    """All estimates of the parameter share one scale, and the standard deviation has its own."""
    values = np.concatenate([v.ravel() for k, v in fields.items() if k.endswith("std") == name.endswith("std")])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    margin = 1e-6 * (high - low) if high - low > 1e-9 * abs(high) else max(0.1 * abs(high), 0.1 * (high == 0))
    return np.linspace(low - margin, high + margin, 41)


def choose_window(grid: Grid, sites: Array) -> Array:
    """Return the least and the largest coordinates to show: those near the sites, if the mesh reaches far beyond."""
    whole = np.array([grid.points.min(axis=0), grid.points.max(axis=0)])
    spread = np.ptp(sites, axis=0) if len(sites) > 3 else np.zeros(1)
    if not 0 < 10 * spread.max() < np.ptp(whole, axis=0).max():
        return whole
    margin = np.where(spread > 0, 0.1, 0.35) * spread.max()
    return np.asarray(np.clip([sites.min(axis=0) - margin, sites.max(axis=0) + margin], *whole))


def choose_level(low: float, high: float) -> float:
    """Return a number near the middle that has few digits."""
    return float(round((low + high) / 2, 2 - int(np.floor(np.log10(high - low)))))


def draw_maps(
    figure: SubFigure, grid: Grid, fields: Table, sites: Array, planes: list[tuple[int, float]], label: str = ""
) -> None:
    data = np.column_stack([grid.points, *fields.values()])
    views = [cut(grid, data, *plane) for plane in planes] or [simplices(grid, data, grid.cells)]
    window = choose_window(grid, sites)
    near_window = [
        view[
            ((view[..., : grid.dim].max(axis=1) >= window[0]) & (view[..., : grid.dim].min(axis=1) <= window[1])).all(1)
        ]
        for view in views
    ]
    if not all(map(len, near_window)):  # a slice of the user's lies outside it
        window, near_window = choose_window(grid, sites[:0]), views
    views = near_window
    shown = {name: np.concatenate([view[..., grid.dim + k] for view in views]) for k, name in enumerate(fields)}
    panels = figure.subplots(len(views), len(fields), squeeze=False, sharey="row")
    for row, view in enumerate(views):
        normal, level = planes[row] if planes else (2, 0)
        across, up = (axis for axis in range(3) if axis != normal)
        near = sites[abs(sites[:, normal] - level) <= NEAR * np.ptp(window[:, normal])] if planes else sites
        x, y = view[..., across].ravel(), view[..., up].ravel()
        for column, name in enumerate(fields):
            panel, values = panels[row, column], view[..., grid.dim + column]
            spread, levels = name.endswith("std"), colour_levels(name, shown)
            triangles = np.arange(x.size).reshape(-1, 3)[np.isfinite(values).all(axis=1)]
            if len(triangles):
                z = np.clip(np.nan_to_num(values.ravel()), levels[0], levels[-1])
                image = panel.tricontourf(x, y, triangles, z, levels=levels, cmap="viridis" if spread else "RdBu_r")
                if column + 1 == len(fields) or list(fields)[column + 1].endswith("std"):
                    bar = panel.inset_axes((1.04, 0, 0.045, 1))
                    figure.colorbar(image, cax=bar, ticks=MaxNLocator(6)).outline.set_visible(False)
            if name != "truth":
                size = min(16, 3000 / max(len(near), 1))
                panel.scatter(near[:, across], near[:, up], size, "white", edgecolors="black", linewidths=size / 25)
            where = f" at {'xyz'[normal]} = {level:.10g}" if planes else ""
            xlim, ylim = (np.clip([v.min(), v.max()], *window[:, axis]) for v, axis in ((x, across), (y, up)))
            panel.set_title(label + (TITLES | SAMPLED).get(name, name) + where, parse_math=False)
            panel.set(xlabel=grid.axes[across], xlim=xlim, ylim=ylim)
            panel.set_aspect("equal" if 0.2 < np.ptp(xlim) / np.ptp(ylim) < 5 else "auto")
            panel.ticklabel_format(useOffset=False, style="plain")
            long = abs(xlim).max() > 1e5  # such labels would run into those of the next panel
            ticks = MaxNLocator(3 if long else "auto", steps=[1, 2, 5, 10], prune="upper" if long else None)
            panel.xaxis.set_major_locator(ticks)
            panel.spines[:].set_visible(False)
        panels[row, 0].set_ylabel(grid.axes[up])


def draw_profile(panel: Axes, x: Array, fields: Table, label: str) -> None:
    order = x.argsort()
    for name, colour in (("truth", "black"), ("sample_1", ORANGE), ("map", BLUE), ("mcmc_mean", ORANGE)):
        if name in fields:
            panel.plot(x[order], fields[name][order], color=colour, label=(TITLES | SAMPLED)[name])
    centre, spread = SAMPLED if "mcmc_mean" in fields else ("map", "posterior_std")
    if spread in fields:
        low, high = ((fields[centre] + k * fields[spread])[order] for k in (-2, 2))
        panel.fill_between(x[order], low, high, color=BLUE, alpha=0.15, linewidth=0, label="± 2 standard deviations")
    panel.set(title="Parameter", xlabel=label)
    panel.legend()


def draw_spectrum(panel: Axes, spectrum: Table, summary: dict[str, Any]) -> None:
    """Each end of the spectrum is counted from its largest eigenvalue in size."""
    values = spectrum["eigenvalue"]
    for sign, colour, label in ((1, BLUE, None), (-1, ORANGE, "negative")):
        sizes = np.sort(abs(values[sign * values > 0]))[::-1]
        if sizes.size:
            panel.plot(1 + np.arange(sizes.size), sizes, ".", color=colour, label=label)
    if (following := summary.get("next_eigenvalue") or 0) > 0:
        panel.plot(len(values) + 1, following, "x", color="red", label="the first that was cut off")
    if abs(error := summary.get("std_truncation_error") or 0) >= 0.01:
        colour = GREY if summary["laplace_reason"] == "CONVERGED" else "red"
        size = f"{100 * abs(error):.1f} % too {'small' if error < 0 else 'large'}"
        text = f"The cut-off makes some standard\ndeviations {size}"
        panel.text(0.97, 0.72, text, transform=panel.transAxes, color=colour, ha="right", va="top")
    if summary.get("laplace_method") == "factorization":
        text = "These are the leading ones.\nThe posterior has them all."
        panel.text(0.97, 0.72, text, transform=panel.transAxes, color=GREY, ha="right", va="top")
    panel.axhline(1, color=GREY, linewidth=1, linestyle="--", label="data and prior weigh the same")
    panel.set(title="Spectrum of the Hessian against the prior", xlabel="index", ylabel="eigenvalue", yscale="log")
    panel.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    panel.legend(loc="upper right")


def draw_history(panel: Axes, history: Table) -> None:
    for name, colour, label in (("cost", ORANGE, "cost"), ("gradient_norm", BLUE, "gradient norm")):
        values = np.where(np.isfinite(history[name]) & (history[name] > 0), history[name], np.nan)
        panel.plot(history["step"], values, "o-", color=colour, markersize=4, label=label)
        if np.isfinite(values).any():
            panel.set_yscale("log")
    panel.set(title="Convergence", xlabel="Newton step")
    panel.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    panel.legend()


def split_fields(observations: list[Table]) -> dict[str, list[Table]]:
    """The fields of a state differ in their units."""
    parts: dict[str, list[Table]] = {}
    for table in observations:
        fields = table.get("field", np.full(len(table["value"]), "data"))
        for name in dict.fromkeys(fields):
            parts.setdefault(name, []).append({key: column[fields == name] for key, column in table.items()})
    return parts


def draw_fit(panel: Axes, name: str, observations: list[Table], residual: float | None) -> None:
    for k, table in enumerate(observations):
        every = 1 + len(table["value"]) // 20000
        panel.plot(table["value"][::every], table["predicted"][::every], ".", color=f"C{k}", markersize=4, alpha=0.7)
    centre = float(observations[0]["value"].mean())
    panel.axline((centre, centre), slope=1, color=GREY, linewidth=1, linestyle="--")
    if residual is not None:
        panel.text(0.04, 0.9, f"residual {residual:.3g} \N{GREEK SMALL LETTER SIGMA}", transform=panel.transAxes)
    panel.set_title(f"Fit to the {name}", parse_math=False)
    panel.set(xlabel="observed", ylabel="predicted")


def split_series(table: Table, rows: Array) -> list[tuple[str, Array]]:
    """Return the label and the rows, in the order of time, of each place. Those with the largest values come first."""
    keys = [name for name in table if name[0] in "xyz" or name == "component"]
    places = np.nan_to_num(np.column_stack([table[name][rows] for name in keys]), nan=np.inf)
    unique, numbers = np.unique(places, axis=0, return_inverse=True)
    order = np.lexsort((table["time"][rows], numbers.ravel()))
    parts = np.split(rows[order], np.flatnonzero(np.diff(numbers.ravel()[order])) + 1)
    labels = ["(" + ", ".join(f"{x:.7g}" for x in place[np.isfinite(place)]) + ")" for place in unique]
    return sorted(zip(labels, parts, strict=True), key=lambda series: -abs(table["value"][series[1]]).max())


def draw_series(figure: SubFigure, table: Table) -> None:
    """Each of the first sources has a panel. Without sources, the places spread over several."""
    names = table.get("source", np.full(len(table["time"]), "all"))
    if len(set(table.get("field", ()))) > 1:  # they differ in their units
        names = np.char.add(np.char.add(names, ", "), table["field"]) if len(set(names)) > 1 else table["field"]
    groups = [
        (name, split_series(table, np.flatnonzero(names == name))) for name in list(dict.fromkeys(names))[:PANELS]
    ]
    if len(groups) == 1:
        name, series = groups[0]
        groups = [(name, series[k : k + CURVES]) for k in range(0, len(series), CURVES)][:PANELS]
    times = np.unique(table["time"])
    for panel, (name, series) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        for k, (label, rows) in enumerate(series[:CURVES]):
            panel.plot(table["time"][rows], table["value"][rows], ".", color=f"C{k}", markersize=5)
            panel.plot(table["time"][rows], table["predicted"][rows], color=f"C{k}", linewidth=1.2, label=label)
        panel.set_title("Observed (dots) and predicted" + ("" if name == "all" else f": {name}"), parse_math=False)
        logarithmic = times[0] > 0 and np.median(times) < 0.1 * times[-1]
        panel.set(xlabel="time", xscale="log" if logarithmic else "linear")
        panel.legend(fontsize=8)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")


def draw_estimates(panel: Axes, estimates: Table) -> None:
    """Scalars and zones differ in their units, so they are listed."""
    values = estimates.get("mcmc_mean", estimates["map"])
    spreads = estimates.get("mcmc_std", estimates.get("posterior_std", [None] * len(values)))
    lines = [
        f"{name} {zone}".strip() + f" = {value:.4g}" + ("" if spread is None else f" ± {spread:.2g}")
        for name, zone, value, spread in zip(estimates["name"], estimates["zone"], values, spreads, strict=True)
    ]
    panel.text(0.02, 0.95, "\n".join(lines), transform=panel.transAxes, va="top", linespacing=1.6, parse_math=False)
    panel.set_title("Estimates" + " from the chains" * ("mcmc_mean" in estimates), loc="left")
    panel.set_axis_off()


def list_marginals(tables: dict[str, Table]) -> list[tuple[str, str, float, float, float]]:
    """Return the label, the column of the chains, the Laplace mean and deviation, and the effective draws of each."""
    found = []
    if (estimates := tables.get("estimates.csv")) is not None:
        for name in dict.fromkeys(estimates["name"]):
            rows = np.flatnonzero(estimates["name"] == name)
            for i, row in enumerate(rows):
                column = f"{name}[{i}]" if len(rows) > 1 else name
                found.append((f"{name} {estimates['zone'][row]}", column, estimates, "map", row))
    parts = [tables[name] for name in ("predictions.csv", "integrals.csv") if name in tables]
    results = [(table, row) for table in parts for row in range(len(table["predicted"]))]
    for i, (table, row) in enumerate(results):
        label = f"{table['kind'][row]} {table['name'][row]}" if "kind" in table else f"prediction {i}"
        found.append((label, f"predicted[{i}]" if len(results) > 1 else "predicted", table, "predicted", row))
    return [
        (label, column, t[key][row], t["posterior_std"][row] if "posterior_std" in t else 0, t["ess"][row])
        for label, column, t, key, row in found
        if column in tables["chains.csv"]
    ]


def draw_chains(figure: SubFigure, tables: dict[str, Table]) -> None:
    """The misfit, and those numbers that mix worst."""
    chains = tables["chains.csv"]
    shown = [("misfit", "misfit", 0.0, 0.0, 0.0), *sorted(list_marginals(tables), key=lambda item: item[4])[:PANELS]]
    panels = figure.subplots(2, len(shown), squeeze=False)
    for (label, column, mean, spread, _), (trace, marginal) in zip(shown, panels.T, strict=True):
        for chain in np.unique(chains["chain"]):
            own = chains["chain"] == chain
            trace.plot(chains["draw"][own], chains[column][own], linewidth=0.4, alpha=0.7)
        trace.set_title(label, parse_math=False)
        trace.set(xlabel="draw")
        marginal.hist(chains[column][np.isfinite(chains[column])], 40, density=True, color=BLUE, label="chains")
        if spread > 0:
            z = np.linspace(-3.5, 3.5, 100)
            density = np.exp(-z * z / 2) / (spread * np.sqrt(2 * np.pi))
            marginal.plot(mean + spread * z, density, color=ORANGE, label="Laplace")
        marginal.set(yticks=[])
        marginal.legend()
        trace.spines[["top", "right"]].set_visible(False)
        marginal.spines[["top", "right", "left"]].set_visible(False)


def draw_design(figure: SubFigure, design: Table, summary: dict[str, Any]) -> None:
    """Candidates that share a place show the best on top. Those along a line are drawn against their worth."""
    order = design["worth"].argsort()
    names = [name for name in ("x", "y", "z", "time") if name in design and np.ptp(design[name]) > 0] or ["worth"]
    across, up = [*names, "worth"][:2]
    panel, gains = figure.subplots(1, 2, width_ratios=[3, 2])
    dots = panel.scatter(design[across][order], design[up][order], min(80, 2e4 / len(order)), design["worth"][order])
    goal = "design_prediction_std" in summary
    figure.colorbar(dots, label="share of the prediction's variance" if goal else "nats").outline.set_visible(False)
    for k, row in enumerate(summary["design_rows"][:20]):
        place = (design[across][row], design[up][row])
        panel.annotate(str(k + 1), place, (5, 5), textcoords="offset points", color="red", weight="bold")
    panel.set(title="The worth of a measurement, and the choices", xlabel=across, ylabel=up)
    values = summary["design_prediction_std" if goal else "design_information_gain"]
    gains.bar(1 + np.arange(len(values)), values, color=BLUE)
    gains.set(title="The prediction's standard deviation" if goal else "Information gained, in nats", xlabel="choice")
    gains.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    gains.spines[["top", "right"]].set_visible(False)


def headline(summary: dict[str, Any], sliced: bool, dots: bool) -> str:
    if summary["reason"] == "FORWARD":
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
    if dots:
        text += ". Dots mark the observations" + " near each slice" * sliced
    if verdict := VERDICTS.get(summary.get("laplace_verdict", "")):
        text += f"\nThe Laplace approximation {verdict}. {summary['laplace_advice']}"
    return text


def choose_fields(stored: Table, component: int) -> Table:
    """Those of a parameter, or else the first states."""
    names = [name for name in TITLES if name in stored and not (name == "sample_1" and "truth" in stored)]
    if "mcmc_mean" in stored:
        names = ["truth" if "truth" in stored else "map", *SAMPLED]
    names = names or list(stored)[:3]
    count = stored[names[0]].shape[1]
    if not 0 <= component < count:
        raise ReportError(f"--component must be from 0 to {count - 1}")
    return {name: stored[name][:, component] for name in names}


def draw_curves(figure: SubFigure, tables: dict[str, Table], summary: dict[str, Any]) -> None:
    observations = [table for name, table in tables.items() if name.startswith("observations")]
    if blocks := summary.get("parameters"):  # data on a parameter have other units
        observations = [t for n, t in tables.items() if n.startswith("observations") and n[13:-4] not in blocks]
    drawers: list[Callable[[Axes], None]] = []
    if "estimates.csv" in tables and len(tables["estimates.csv"]["map"]) <= 10:
        drawers.append(lambda panel: draw_estimates(panel, tables["estimates.csv"]))
    if "spectrum.csv" in tables:
        drawers.append(lambda panel: draw_spectrum(panel, tables["spectrum.csv"], summary))
    if "history.csv" in tables:
        drawers.append(lambda panel: draw_history(panel, tables["history.csv"]))
    parts = split_fields(observations)
    residual = summary.get("residual_sigmas") if len(parts) == 1 else None
    drawers += [partial(draw_fit, name=name, observations=part, residual=residual) for name, part in parts.items()]
    lines = 2 if len(parts) > 1 else 1
    for k, drawer in enumerate(drawers):
        panel = figure.add_subplot(lines, (len(drawers) + lines - 1) // lines, k + 1)
        drawer(panel)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")


def draw(directory: Path, planes: list[tuple[int, float]], component: int) -> Figure:
    summary = json.loads((directory / "summary.json").read_text(encoding="utf-8"))
    files = summary["files"]
    tables = {name: read_table(directory / name) for name in files if name[-4:] == ".csv" and name[:5] != "state"}
    forward = summary["reason"] == "FORWARD"
    maps = [name for name in files if name[-4:] == ".vtu" and name.startswith("parameter") and not forward]
    labels = [f"{name}: " for name, kind in summary.get("parameters", {}).items() if kind not in ("scalar", "known")]
    if not maps and "parameter.csv" not in tables:
        maps, labels = [name for name in files if re.fullmatch(r"state(_\d+)?\.vtu", name)][:1], []
    grids = [read_grid(directory / name) for name in maps]
    dim, axes = (grids[0].dim, grids[0].axes) if grids else (1, "x")
    observations = [table for name, table in tables.items() if name.startswith("observations")]
    ends = [(table, end) for table in observations for end in ("", "_ref") if axes[0] + end in table]
    located = [np.column_stack([table[axis + end] for axis in axes]) for table, end in ends]
    sites = np.unique(np.concatenate([np.empty((0, dim)), *located]), axis=0)
    sites = sites[np.isfinite(sites).all(axis=1)]
    if planes and dim < 3:
        raise ReportError("--slice needs a mesh of three dimensions")
    if dim == 3 and not planes:
        planes = [(axis, choose_level(*choose_window(grids[0], sites)[:, axis])) for axis in (2, 1)]

    rcParams.update({"font.size": 9.5, "axes.titlesize": 11, "legend.frameon": False})
    timed = [table for table in observations if "time" in table][:1]
    heights = [3.5 * max(len(planes), 1)] * max(len(grids), 1) + [3.1] * len(timed)
    heights += [3.6] * (("chains.csv" in tables) + ("design.csv" in tables))
    heights.append(3.1 * (1 + (len(split_fields(observations)) > 1)) if observations or not forward else 0.1)
    figure = Figure(figsize=(12, sum(heights) + 0.3), layout="constrained")
    title = headline(summary, bool(planes), bool(located) and dim > 1)
    figure.suptitle(
        title, fontsize=12, color="black" if summary["converged"] and summary.get("fits_data", True) else "red"
    )
    *tops, bottom = figure.subfigures(len(heights), 1, height_ratios=heights)
    for k, (top, grid) in enumerate(zip(tops, grids, strict=False)):
        fields = choose_fields(grid.fields, component)
        if dim > 1:
            draw_maps(top, grid, fields, sites, planes, labels[k] if len(labels) > 1 else "")
        else:
            draw_profile(top.subplots(), grid.points[:, 0], fields, "x")
    if not grids:
        fields = choose_fields({name: column[:, None] for name, column in tables["parameter.csv"].items()}, component)
        draw_profile(tops[0].subplots(), np.arange(len(next(iter(fields.values())))), fields, "entry")
    if "design.csv" in tables:
        draw_design(tops.pop(), tables["design.csv"], summary)
    if "chains.csv" in tables:
        draw_chains(tops.pop(), tables)
    if timed:
        draw_series(tops[-1], timed[0])
    draw_curves(bottom, tables, summary)
    return figure


def check_own(path: Path) -> None:
    """Refuse a file that this script did not write. Version 0.1 left no mark but 120 dots an inch on report.png."""
    earlier = path.read_bytes() if path.is_file() else b""
    unmarked = path.name == "report.png" and b"Matplotlib v" in earlier and b"pHYs\0\0\x12t" in earlier
    if earlier and MARK.encode() not in earlier and not unmarked:
        raise ReportError(f"refusing to replace {path}, which is not a file that Fathom wrote; move it, or use -o")


def save(figure: Figure, output: Path) -> None:
    """Replace an earlier picture only by a whole one."""
    target, kind = output.resolve(), output.suffix[1:].lower() or "png"
    metadata = {"Creator": MARK} if kind in ("png", "pdf", "svg", "ps", "eps") else None
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        figure.savefig(Path(folder, "picture"), format=kind, dpi=120, metadata=metadata)
        Path(folder, "picture").replace(target)


def plane(text: str) -> tuple[int, float]:
    axis, level = text.split("=")
    return ["x", "y", "z"].index(axis), float(level)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the -output_dir of a run")
    parser.add_argument("-o", "--output", type=Path, help="a .png, .pdf or .svg file; DIRECTORY/report.png by default")
    parser.add_argument("--slice", type=plane, action="append", default=[], help="a plane, as z=0.25; may be repeated")
    parser.add_argument("--component", type=int, default=0, help="of a parameter that has several")
    arguments = parser.parse_args()
    output = arguments.output or arguments.directory / "report.png"
    try:
        check_own(output)
        save(draw(arguments.directory, arguments.slice, arguments.component), output)
    except (ReportError, OSError) as error:
        sys.exit(f"report.py: {error}")
    except (KeyError, ValueError, ElementTree.ParseError) as error:
        sys.exit(f"report.py: cannot draw {arguments.directory} as {output}: {type(error).__name__}: {error}")
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
