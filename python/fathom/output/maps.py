"""Draws fields."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from .grid import Grid, cut, simplices
from .style import BLUE, ORANGE
from .table import Array

TITLES = {"truth": "Truth", "map": "MAP point", "sample_1": "A posterior sample", "posterior_std": "Standard deviation"}
SAMPLED = {"mcmc_mean": "Mean of the chains", "mcmc_std": "Their standard deviation"}
NEAR = 0.1  # a slice shows the observations within this share of the mesh's extent


def choose_fields(stored: dict[str, Array], component: int) -> dict[str, Array]:
    """Those of a parameter, or else the first states."""
    names = [name for name in TITLES if name in stored and not (name == "sample_1" and "truth" in stored)]
    if "mcmc_mean" in stored:
        names = ["truth" if "truth" in stored else "map", *SAMPLED]
    names = names or list(stored)[:3]
    count = stored[names[0]].shape[1]
    if not 0 <= component < count:
        raise ValueError(f"the component must be from 0 to {count - 1}")
    return {name: stored[name][:, component] for name in names}


def colour_levels(name: str, fields: dict[str, Array]) -> Array:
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
    figure: SubFigure,
    grid: Grid,
    fields: dict[str, Array],
    sites: Array,
    planes: list[tuple[int, float]],
    label: str = "",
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


def draw_profile(panel: Axes, x: Array, fields: dict[str, Array], label: str) -> None:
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
