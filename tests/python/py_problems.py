"""The tutorials from Python's objects give the numbers of the program, and of independent codes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from cases import PROBLEMS, TESTS, close, main, raises, reference

import fathom
from fathom import Box, Density, Field

DATA = PROBLEMS / "data"


def same_as_program(name, model, *options):
    program = Path(fathom.__file__).parents[3] / "bin/fathom"
    alone = {key: value for key, value in os.environ.items() if not key.startswith(("PMI", "OMPI_", "HYDRA"))}
    subprocess.run([program, PROBLEMS / f"{name}.yaml", "-output_dir", "out", *options], env=alone, check=True)
    expected, got = fathom.load("out"), model.fit()
    close(got.summary["cost"], expected.summary["cost"], 1e-12)
    assert list(got.parameters) == list(expected.parameters)
    for key, table in expected.parameters.items():
        for column in table.keys() & {"x", "y", "map", "posterior_std"}:
            close(got[key][column], table[column], 1e-9)
    return got


def test_pumping():
    case, data = reference("pumping"), TESTS / "study/data"
    model = fathom.Model(
        "darcy",
        mesh=Box((5, 4), (500, 400), refine=3),
        dirichlet={"left": 0, "right": 0},
        sources=np.genfromtxt(data / "pumping_sources.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"),
        data=pd.read_csv(data / "pumping_obs.csv").set_index("source"),
        noise=0.01,
        log_t=Field(-7, gamma=8, delta=0.01, robin=True),
        laplace_gauss_newton=True,
    )
    posterior = model.fit()
    close(posterior.summary["cost"], case["expected"]["cost"], 1e-6)
    close(posterior.spectrum.eigenvalue[:5], case["posterior"]["eigenvalues"], 2e-3)
    design = posterior.design(data / case["asked"])
    assert design.summary["design_rows"] == case["design"]["design_rows"]
    close(design.choices.gain, case["design"]["design_information_gain"], 5e-3)
    predicted = posterior.predict(pd.read_csv(data / case["asked"]))
    for key, values in case["predictions"].items():
        close(predicted[key], values, 5e-3)
    close(design.choices.points, predicted.points[case["design"]["design_rows"]], 0)

    # Each node once, in an order that the ranks do not change; and the same values from the vector.
    log_t, own = posterior["log_t"], model.split(posterior.vector)["log_t"]
    close(log_t.points, np.mgrid[0:500:41j, 0:400:33j].reshape(2, -1).T, 1e-12, 1e-9)
    close(own.value[np.lexsort((own.y.round(6), own.x.round(6)))], log_t.map, 1e-12)
    close(model.cost(model.mean), case["expected"]["initial_cost"], 1e-6)
    assert not Path("fathom_output").exists()


def test_transient():
    model = fathom.Model(
        "transient_diffusion",
        mesh=Box((5, 4), (500, 400)),
        dirichlet={"ids": ["left", "right"], "value": 0},
        ts={"type": "beuler", "time_step": 200, "max_time": 4000},
        sources=DATA / "transient_wells.csv",
        data=pd.read_csv(DATA / "transient_drawdowns.csv"),
        noise=0.01,
        lnT=Field(-7, gamma=8, delta=0.01, robin=True),
        lnS=Field(-9, gamma=16, delta=0.02, robin=True),
        laplace_gauss_newton=True,
        output_frames=2,
    )
    frames = same_as_program("transient", model, "-dm_refine_hierarchy", "0").frames
    assert list(frames) == [0, 2000, 4000]
    peaks = [max(column.max() for name, column in frame.items() if "state" in name) for frame in frames.values()]
    assert 0 == peaks[0] < peaks[1] < peaks[2]


def test_ice():
    slope = "0.1*pi/180"
    model = fathom.Model(
        [
            Density("glen", parameters="ln(1e-16)", constants=[3, 1e-5]),
            Density("vector_load", constants=[f"910*9.81*sin({slope})", f"-910*9.81*cos({slope})"]),
            Density("friction", faces="bottom", parameters="logFriction"),
        ],
        mesh=Box((10, 2), (20000, 1000), refine=1),
        dm_plex_box_bd=["periodic", "none"],
        slip="bottom",
        logFriction=Field(7, faces="bottom", gamma=8e4, delta=0.01),
        data=DATA / "ice_speeds.csv",
        noise=0.05,
    )
    posterior = same_as_program("ice", model, "-dm_refine_hierarchy", "1")
    bed = model.split(posterior.vector)["logFriction"]
    close(bed.value[np.argsort(bed.x % 20000)], posterior["logFriction"].map[:-1], 1e-12)


def test_file():
    """Zones, a raster, a scalar, and a file's own requests. The file's keys stay out of the other model."""
    model = fathom.Model.load(PROBLEMS / "valley.yaml")
    posterior = same_as_program("valley", model)
    close(posterior.predictions.predicted, fathom.load("out").predictions.predicted, 1e-9)
    assert list(posterior["logK"].zone) == ["gravel", "sand", "till"]
    close(model.split(posterior.vector)["logK"].value, posterior["logK"].map, 1e-14)
    assert [part.axes[0].get_title()[:4] for part in posterior.plot("logK", "logB").subfigs] == ["logK", "logB"]
    with raises(ValueError, "there is no chains to draw"):
        posterior.plot("chains")
    with raises(fathom.InputError, "valley.yaml, line"):
        fathom.Model.load(PROBLEMS / "valley.yaml", mesh=Box((2, 2)))


main(globals())

# TEST pumping ranks=1,2 requires=python : pumping
# TEST program requires=python,gdal : transient ice file
