#!/usr/bin/env python3
"""Inverts the survey of the resistivity tutorial with pyGIMLi or SimPEG, until the residual is one standard deviation.

The unknowns are the cells of a grid like the tutorial's. Both solve for the potential with linear elements on that grid
refined once, which has as many nodes as the tutorial's quadratic elements. See docs/performance.md.
"""

import argparse
import csv
import importlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(__file__).resolve().parents[1] / "tutorials" / "problems" / "data"
BACKGROUND = 100.0  # Ohm m


@dataclass(frozen=True)
class Survey:
    """For each reading: the electrodes A, B, M and N, the resistance, and its standard deviation."""

    poles: Any
    resistances: Any
    sigmas: Any


def read_survey() -> Survey:
    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((DATA / f"resistivity_{name}.csv").read_text().splitlines()))

    def point(row: dict[str, str], suffix: str = "") -> list[float]:
        return [float(row[axis + suffix]) for axis in "xyz"]

    poles = {(row["source"], float(row["rate"]) > 0): row for row in rows("dipoles")}
    readings = rows("readings")
    currents = np.array([float(poles[row["source"], True]["rate"]) for row in readings])
    return Survey(
        np.array(
            [
                [*(point(poles[row["source"], k]) for k in (True, False)), point(row), point(row, "_ref")]
                for row in readings
            ]
        ),
        np.array([float(row["value"]) for row in readings]) / currents,
        np.array([float(row["sigma"]) for row in readings]) / currents,
    )


def grid_lines() -> list[Any]:
    """Those of resistivity.yaml, but with the electrodes on nodes."""
    x, y, z = np.arange(-13.0, 14), np.arange(-9.0, 10), np.arange(-11.0, 1)
    across = [np.sign(t) * np.maximum(abs(t), abs(t) + 2.5 ** (abs(t) - core) - 1) for t, core in ((x, 8), (y, 4))]
    return [*across, np.where(z > -6, np.minimum(z, 2 * z + 4), -8 * 1.69 ** (-z - 6))]


def run_pygimli(survey: Survey, refine: bool = True) -> tuple[int, Any]:
    pg, ert = importlib.import_module("pygimli"), importlib.import_module("pygimli.physics.ert")
    electrodes, numbers = np.unique(survey.poles.reshape(-1, 3), axis=0, return_inverse=True)
    data = pg.DataContainerERT()
    data.setSensorPositions(electrodes)
    data.resize(len(survey.poles))
    for name, column in zip("abmn", numbers.reshape(-1, 4).T, strict=True):
        data[name] = column
    data["valid"] = np.ones(data.size())
    data["k"] = ert.createGeometricFactors(data, numerical=False)
    data["rhoa"] = np.array(data["k"]) * survey.resistances
    data["err"] = survey.sigmas / np.maximum(abs(survey.resistances), 1e-12)
    data.markInvalid(data["rhoa"] <= 0)  # it inverts their logarithms
    data.removeInvalid()
    mesh = pg.createGrid(*grid_lines())
    mesh.setCellMarkers(np.full(mesh.cellCount(), 2))
    for face in mesh.boundaries():
        if face.outside():
            top = face.center().z() == 0
            face.setMarker(pg.core.MARKER_BOUND_HOMOGEN_NEUMANN if top else pg.core.MARKER_BOUND_MIXED)
    manager = ert.ERTManager(data)
    manager.fop._core.setThreadCount(len(os.sched_getaffinity(0)))  # by default it spares two cores, and may use none
    manager.fop._refineH2 = refine
    manager.invert(mesh=mesh, lam=2, startModel=BACKGROUND, stopAtChi1=True)
    residuals = (np.array(manager.inv.response) / np.array(data["rhoa"]) - 1) / np.array(data["err"])
    return len(manager.inv.chi2History) - 1, residuals


def run_simpeg(survey: Survey) -> tuple[int, Any]:
    simpeg, discretize = importlib.import_module("simpeg"), importlib.import_module("discretize")
    dc = importlib.import_module("simpeg.electromagnetics.static.resistivity")
    lines = grid_lines()
    cells, mesh = (
        discretize.TensorMesh([np.repeat(np.diff(t) / n, n) for t in lines], [t[0] for t in lines]) for n in (1, 2)
    )
    parents = np.ravel_multi_index(
        np.indices(mesh.shape_cells).reshape(3, -1, order="F") // 2, cells.shape_cells, order="F"
    )
    starts = 1 + np.flatnonzero((survey.poles[1:, :2] != survey.poles[:-1, :2]).any(axis=(1, 2)))
    sources = [
        dc.sources.Dipole([dc.receivers.Dipole(poles[:, 2], poles[:, 3])], *poles[0, :2])
        for poles in np.split(survey.poles, starts)
    ]
    simulation = dc.Simulation3DNodal(
        mesh,
        survey=dc.Survey(sources),
        sigmaMap=simpeg.maps.ExpMap(mesh) * simpeg.maps.Projection(cells.n_cells, parents),
        storeJ=True,
    )
    data = simpeg.Data(simulation.survey, dobs=survey.resistances, standard_deviation=survey.sigmas)
    start = np.full(cells.n_cells, -np.log(BACKGROUND))
    optimizer = simpeg.optimization.InexactGaussNewton(maxIter=20, cg_maxiter=30)
    problem = simpeg.inverse_problem.BaseInvProblem(
        simpeg.data_misfit.L2DataMisfit(data, simulation),
        simpeg.regularization.WeightedLeastSquares(
            cells, reference_model=start, length_scale_x=4, length_scale_y=4, length_scale_z=4
        ),
        optimizer,
    )
    directives = simpeg.directives
    rules = [
        directives.BetaEstimate_ByEig(beta0_ratio=1, random_seed=1),
        directives.BetaSchedule(5, 1),
        directives.TargetMisfit(),
    ]
    simpeg.inversion.BaseInversion(problem, rules).run(start)
    return optimizer.iter, (problem.dpred - survey.resistances) / survey.sigmas


def main() -> None:
    peers: dict[str, Callable[[Survey], tuple[int, Any]]] = {
        "pygimli": run_pygimli,
        "pygimli-unrefined": lambda survey: run_pygimli(survey, refine=False),
        "simpeg": run_simpeg,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    peer = parser.parse_args().peer
    start = time.perf_counter()
    steps, residuals = peers[peer](read_survey())
    print(
        f"{peer}: {time.perf_counter() - start:.1f} s, {steps} steps, {residuals.size} readings, "
        f"residual {np.sqrt(np.mean(residuals**2)):.3f} sigma"
    )


if __name__ == "__main__":
    main()
