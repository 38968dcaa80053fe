"""Draws Markov chains and designs."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from .style import BLUE, ORANGE
from .table import Table

MARGINALS = 3  # beside that of the misfit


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
    shown = [("misfit", "misfit", 0.0, 0.0, 0.0), *sorted(list_marginals(tables), key=lambda item: item[4])[:MARGINALS]]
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
