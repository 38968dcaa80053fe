"""Draws the estimates, the spectrum, the search and the fit to the data."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from .style import BLUE, GREY, ORANGE
from .table import Array, Table

PANELS, CURVES = 3, 5  # the most that show series in time, and the most series in each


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
            parts.setdefault(name, []).append(table.rows(fields == name))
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
