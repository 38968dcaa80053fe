"""Models whose answers are known, and what happens when their use goes wrong."""

import ctypes
import gc
import os
import pickle
import signal
import tempfile
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cases import WORLD, PETSc, close, main, raises, strip, strip_posterior

import fathom

MEAN, STD = strip_posterior()


def test_stages():
    posterior = strip().fit(laplace=False)
    close(posterior["q"].map, MEAN, 1e-8)
    assert "posterior_std" not in posterior["q"] and "posterior_std" not in posterior.predict([[2, 0.3]])
    close(posterior.state.state, MEAN * posterior.state.x, 1e-8, 1e-12)

    posterior = strip().fit()
    close(posterior["q"].posterior_std, STD, 1e-6)
    close(posterior.covariance([1.0]), STD**2, 1e-6)
    close(posterior.draw(200).std(), STD, 0.2)
    both = posterior.predict([[2, 0.3]], flux="left")
    close(both.predicted, [2 * MEAN, MEAN], 1e-8)
    close(both.posterior_std, [2 * STD, STD], 1e-6)
    design = posterior.design({"x": [0.1, 2, 1], "y": 0.5}, 1, predict={"flux": "left"})
    close(design.choices.points, [[2, 0.5]], 0)
    close(design.choices.gain, np.log1p((2 * STD / 0.1) ** 2) / 2, 1e-6)

    sampled = posterior.sample(predict={"points": [[2, 0.3], [1, 0]]}, ess=200, rhat=1.05)
    q = sampled["q"]
    close(q.mcmc_mean, MEAN, 0, 4 * q.mcmc_mean_error[0])
    close(q.mcmc_std, STD, 0.15)
    close(sampled.draws["predicted"], sampled.draws["q"][..., None] * [2, 1], 1e-8)
    close(sampled.draws["q"].mean(), q.mcmc_mean[0], 1e-12)
    with raises(fathom.ConvergenceError, "the chains") as caught:
        posterior.sample(max_draws=16)
    assert caught[0].results.draws["q"].shape == (4, 16)
    # Neither those requests nor that failure outlast their calls.
    assert "mcmc_mean" not in posterior.predict(flux="left") and "mcmc_mean" not in posterior["q"]
    close(pickle.loads(pickle.dumps(posterior))["q"].map, MEAN, 1e-8)
    posterior.close()
    close(posterior.predict(flux="left").predicted, MEAN, 1e-8)


def test_derivatives():
    model = strip()
    close(model.gradient([MEAN + 1]), STD**-2, 1e-8)
    close(model.cost([MEAN + 1]) - model.cost([MEAN]), STD**-2 / 2, 1e-8)
    close(model.hessian([0], [3]), 3 / STD**2, 1e-6)
    close(model.covariance([1]), 4, 1e-12)
    close(model.draw(200).std(), 2, 0.2)
    assert model.cost([np.nan]) == np.inf
    with raises(fathom.InputError, "m must be 1 real numbers"):
        model.cost([1, 2])
    close(model.fit(q=fathom.Scalar(2, 1e-9))["q"].map, 2, 1e-9)
    close(model.fit()["q"].map, MEAN, 1e-8)


def test_meshes():
    """Two layers in series under a unit drop of the head, far from the origin."""
    for dim, corners in ((2, [[0, 1, 2, 3]]), (2, [[0, 1, 2], [0, 2, 3]]), (3, [range(8)])):
        shape = (5, 3, 2)[:dim]
        points = np.indices(shape).reshape(dim, -1).T
        cube = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
        first = points[(points < np.array(shape) - 1).all(axis=1)]
        cells = np.ravel_multi_index((first[:, None] + cube[: 2**dim, :dim]).T, shape).T[:, corners]
        cells = cells.reshape(-1, len(corners[0]))
        mesh = fathom.Mesh(
            points + 5e5,
            cells,
            faces={"in": lambda x: x[:, 0] < 5e5 + 1e-6, "out": lambda x: x[:, 0] > 5e5 + 4 - 1e-6},
            zones={"a": lambda x: x[:, 0] < 5e5 + 1, "b": points[cells, 0].min(axis=1) >= 1},
        )
        k = fathom.Zones(["a", "b"], value=np.log([1, 6]))
        solved = fathom.Model("darcy", mesh=mesh, dirichlet={"in": 1, "out": 0}, k=k).solve(predict_flux="out")
        close(solved.predictions.predicted, 2 / (1 + 3 / 6), 1e-8)
    with raises(fathom.InputError, "none of the points 0 to 29"):
        fathom.Mesh(points, cells + 1)
    with raises(fathom.InputError, "more than one zone"):
        fathom.Mesh(points, cells, zones={"a": [0, 1], "b": [1]})
    state = strip().solve().state
    close(state.state, state.x, 1e-8, 1e-12)


def test_tables():
    """Gaps are skipped, and are not read as numbers."""
    x, value = [0.5, 1.0, 1.2, 1.75], np.array([0.9, 2.1, np.nan, 3.4])
    for data in (
        {"x": x, "y": 0.5, "value": value},
        {"x": x, "y": 0.5, "value": np.ma.array(np.nan_to_num(value, nan=7), mask=np.isnan(value))},
        {"note": ['a, "b"', "c", "", "d;e"], "x": x, "y": 0.5, "value": [0.9, 2.1, None, 3.4]},
        np.column_stack([x, np.full(4, 0.5), value]),
        pd.DataFrame(np.column_stack([x, np.full(4, 0.5), value])),
        {0: x, 1: 0.5, 2: value},
    ):
        close(strip(data=data).fit()["q"].map, MEAN, 1e-8)


def allocated():
    """PETSc counts to the byte. A new model frees what all ranks have dropped."""
    gc.collect()
    strip().close()
    size = ctypes.c_double()
    assert not ctypes.CDLL(PETSc.__file__).PetscMallocGetCurrentUsage(ctypes.byref(size))
    return size.value


def test_mistakes():
    """A refusal may lose a few strings, as in PETSc's own options, but no object. The first round fills caches."""
    del PETSc.Options()["malloc_dump"]
    make_mistakes()
    before = allocated()
    make_mistakes()
    assert allocated() - before < 5000


def make_mistakes():
    for keys, words in (
        ({"dirichlet": {"lfet": 0}}, 'no group "lfet"'),
        ({"laplace_rnak": 3}, "nearest name is -laplace_rank"),
        ({"q": fathom.Scalar(1, 2, lowr=0)}, "parameters_q_lowr"),
        ({"nosie": 1}, "Did you mean noise?"),
        ({"noise": -1}, "noise"),
        ({"data": "missing.csv"}, "missing.csv"),
        ({"data": {"x": [1, 2], "y": [0.5] * 3}}, "equal lengths"),
        ({"data": {"x": [9.5], "y": 0.5, "value": 1.5}}, "outside"),
        ({"mesh": 3}, "a Box or a Mesh"),
        ({"tao_max_it": print}, "not builtin_function"),
    ):
        with raises(fathom.InputError, words):
            strip(**keys)
    for field, words in (
        (fathom.Field("ln(-x)", 1, 1), "not finite"),
        (fathom.Field([0] * 40, 1, 1), "not 40 numbers"),
        (fathom.Field(0, 1, 1, lower=1, upper=0), "above the upper"),
    ):
        with raises(fathom.InputError, words):
            fathom.Model("darcy", mesh=fathom.Box((2, 2)), dirichlet={"left": 0}, m=field)
    posterior = strip().fit()
    for call, words in (
        (lambda: posterior.predict([[7, 7]]), "outside"),
        (lambda: posterior.predict(flux="river"), "river"),
        (lambda: posterior.sample(chians=2), "-mcmc_chains"),
        (lambda: posterior.design([[1, 1]], 2), "only 1 candidates"),
    ):
        with raises(fathom.InputError, words):
            call()
        close(posterior.predict(flux="left").predicted, MEAN, 1e-8)
    with raises(fathom.FathomWarning, "does not fit"):
        strip(noise=1e-3).fit()
    with raises(fathom.ConvergenceError, "forward solve failed"):
        strip(state_pc_type="none", state_ksp_max_it=1).solve()
    with warnings.catch_warnings(record=True, action="always") as caught:
        strip(data={"x": [0.5, 1], "y": 0.5, "value": [9.5, -9.5]}).fit()
    assert WORLD.rank or ("does not fit" in str(caught[0].message) and caught[0].filename == __file__)


def test_options():
    """The solvers are registered, and the script's options and the models' stay apart."""
    PETSc.PC().create().setType("pmg")
    options = PETSc.Options()
    options["tao_max_it"], options["dirichlet"] = 0, "mine"
    before = options.getAll()
    close(strip().fit()["q"].map, MEAN, 1e-8)
    assert options.getAll() == before
    del options["tao_max_it"], options["dirichlet"]
    # Each rank by itself.
    model = strip(comm=PETSc.COMM_SELF, data=[[1.0, 0.5, WORLD.rank + 0.5]], noise=1e-6)
    close(model.fit()["q"].map, WORLD.rank + 0.5, 1e-8)


def test_groups():
    """Each group of an ensemble has the whole model."""
    model = strip(ensemble_groups=WORLD.size)
    close(model.gradient([MEAN]), [0], 0, 1e-6)
    close(model.hessian(model.mean, [1]), [STD**-2], 1e-6)
    posterior = model.fit()
    close(posterior.vector, [MEAN], 1e-8)
    close(posterior.draw(400).std(), STD, 0.15)
    close(posterior.sample(ess=400)["q"].mcmc_mean, MEAN, 0, STD / 4)


def test_files():
    """Later stages leave the files of the fit alone."""
    posterior = strip().fit(output_dir="out", mcmc_ess=50, mcmc_rhat=1.2)
    posterior.predict(flux="left")
    posterior.close()
    posterior.predict(flux="left", output_dir="later")
    close(fathom.load("out").draws["q"], posterior.draws["q"], 0)
    close(fathom.load("later").predictions.predicted, MEAN, 1e-8)


def test_interrupt():
    """One rank alone gets the signal."""
    posterior = strip().fit()
    if WORLD.rank == WORLD.size - 1:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with raises(KeyboardInterrupt):
        posterior.sample(ess=1e7, max_draws=10**8, memory=1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    close(posterior.predict(flux="left").posterior_std, STD, 1e-6)


def test_memory():
    """The ranks drop their models at different times."""
    kept, sizes = [], []
    for k in range(12):
        kept.append(strip().fit())
        kept[-1].predict(flux="left")
        if k % 3 == WORLD.rank:
            kept.clear()
        if k % 4 == 3:
            kept.clear()
            sizes.append(allocated())
    assert sizes[1] > 0 and sizes[2] - sizes[1] < 2000, sizes
    assert WORLD.rank or not list(Path(tempfile.gettempdir()).iterdir())


main(globals())

# TEST answers ranks=1,2 requires=python : stages derivatives meshes tables options groups files
# TEST mistakes ranks=1,2 requires=python : mistakes
# TEST troubles ranks=1,2 requires=python : interrupt memory
