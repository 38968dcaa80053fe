"""What the tests of the package share. A script runs the cases that its arguments name, on any number of ranks."""

import json
import os
import sys
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import petsc4py

petsc4py.init([sys.argv[0], "a_stray_word", "-malloc_dump"])
from petsc4py import PETSc

import fathom

TESTS = Path(__file__).resolve().parents[1]
PROBLEMS = TESTS.parent / "tutorials/problems"
WORLD = PETSc.COMM_WORLD


def close(values, expected, rtol, atol=0):
    assert np.shape(values) == np.shape(expected) or np.ndim(expected) == 0
    np.testing.assert_allclose(values, expected, rtol, atol, equal_nan=False)


@contextmanager
def raises(kind, words=""):
    caught = []
    try:
        yield caught
    except kind as error:
        assert words in str(error), error
        caught.append(error)
    else:
        raise AssertionError(f"no {kind.__name__}: {words}")


def strip(**keys):
    """-k u'' = 0 with u = 0 on the left and the flux q on the right, so that u = q x / k."""
    keys = {
        "mesh": fathom.Box((4, 2), upper=(2, 1)),
        "dirichlet": {"left": 0},
        "data": {"x": [0.5, 1.0, 1.75], "y": 0.5, "value": [0.9, 2.1, 3.4]},
        "noise": 0.1,
        "q": fathom.Scalar(1, 2),
    } | keys
    load = fathom.Density("load", faces="right", constants="q")
    return fathom.Model([fathom.Density("darcy", parameters=0), load], **keys)


def strip_posterior():
    """The mean and the standard deviation of q, which is Gaussian."""
    x, d = np.array([0.5, 1.0, 1.75]), np.array([0.9, 2.1, 3.4])
    precision = x @ x / 0.1**2 + 1 / 4
    return (x @ d / 0.1**2 + 1 / 4) / precision, precision**-0.5


def reference(name):
    return json.loads((TESTS / f"study/data/{name}.json").read_text())


def main(names):
    os.environ["FATHOM_CACHE"] = str(Path("cache").resolve())
    tempfile.tempdir = (scratch := tempfile.TemporaryDirectory()).name
    warnings.simplefilter("error", fathom.FathomWarning)
    warnings.filterwarnings("ignore", "The Laplace approximation does not hold")
    chosen = [f"test_{word}" for word in sys.argv[1:]] or [name for name in names if name.startswith("test_")]
    for name in chosen:
        print(name, flush=True)
        names[name]()
    scratch.cleanup()
