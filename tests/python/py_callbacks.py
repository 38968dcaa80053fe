"""A PDE in Python's callbacks, against dense algebra. On several ranks each callback works on gathered arrays."""

import sys

import numpy as np
import scipy.optimize
import scipy.sparse
from cases import WORLD, PETSc, close, main, raises

import fathom

N, SIGMA = 8, 0.01
D = N * (np.eye(N) - np.eye(N, k=-1))
A0 = 0.5 * np.triu(np.ones((N, N)), 1)  # so that A is not symmetric
B, K, M = np.eye(N)[1::2], 0.002 * D.T @ D + 0.5 * np.eye(N), np.eye(N) / N
DATA = np.array([0.17, 0.3, 0.36, 0.41])
OWN = slice(N * WORLD.rank // WORLD.size, N * (WORLD.rank + 1) // WORLD.size)


def whole(part):
    vec = PETSc.Vec().createWithArray(part, size=(len(part), N))
    scatter, result = PETSc.Scatter.toAll(vec)
    scatter.scatter(vec, result)
    return result.array.copy()


def operator(m):
    return A0 + D.T @ (np.exp(m)[:, None] * D)


class Rod(fathom.PDE):
    linear = True

    def linearize(self, m, u):
        self.A = operator(whole(m))

    def solve(self, m, guess):
        return np.linalg.solve(self.A, np.ones(N))[OWN]

    def solve_linearized(self, at, b, transpose, rtol):
        return np.linalg.solve(self.A.T if transpose else self.A, whole(b))[OWN]

    def flux(self, at, v):
        return D.T * (np.exp(whole(at.m)) * (D @ whole(v)))

    def apply_c(self, at, x, transpose):
        return ((self.flux(at, at.u).T if transpose else self.flux(at, at.u)) @ whole(x))[OWN]

    def apply_w(self, at, block, x):
        W = self.flux(at, at.p)
        return ({"um": W, "mu": W.T, "mm": np.diag(W.T @ whole(at.u))}[block] @ whole(x))[OWN]


def share(dense):
    if WORLD.size == 1:
        return dense if dense is M else scipy.sparse.coo_array(dense)
    matrix = PETSc.Mat().createAIJ(dense.shape)
    rows = range(*matrix.getOwnershipRange())
    matrix.setValues(rows, range(N), dense[rows])
    matrix.assemble()
    return matrix


def create(pde, **keys):
    prior = fathom.Prior(share(K), share(M), mean=0.1)
    return fathom.Model(pde, **{"observe": share(B), "data": DATA, "noise": SIGMA, "prior": prior} | keys)


def residuals(m):
    predicted = B @ np.linalg.solve(operator(m), np.ones(N))
    return np.concatenate([(predicted - DATA) / SIGMA, np.sqrt(N) * K @ (m - 0.1)])


def test_rod():
    expected = scipy.optimize.least_squares(residuals, np.zeros(N), "3-point", xtol=1e-14, ftol=1e-14)
    covariance = np.linalg.inv(expected.jac.T @ expected.jac)
    model = create(Rod())
    assert max(model.check_derivatives().values()) < 1e-5
    posterior = model.fit(laplace_gauss_newton=True, tao_gttol=1e-9)
    close(posterior["m"].map, expected.x, 0, 1e-6)
    close(posterior["m"].posterior_std, np.sqrt(np.diag(covariance)), 2e-2)
    close(posterior.covariance(np.ones(N)), covariance.sum(axis=1), 0, 1e-4)
    assert posterior.plot().subfigs

    # Two studies take turns with one object.
    product = model.hessian(model.mean, np.ones(N))
    posterior.sample(ess=20, rhat=2, warmup=8, type="hpcn")
    close(model.hessian(model.mean, np.ones(N)), product, 1e-9)


def test_faults():
    class Faulty(Rod):
        fault = None

        def apply_c(self, at, x, transpose):
            values = super().apply_c(at, x, transpose)
            return self.fault() if self.fault and WORLD.rank == WORLD.size - 1 else values

    pde = Faulty()
    model = create(pde)
    last = WORLD.rank == WORLD.size - 1
    for pde.fault, kind, words in (
        (lambda: 1 / 0, ZeroDivisionError, ""),
        (lambda: np.ones(99), fathom.InputError, "What apply_c() returns must be"),
        (lambda: model.mean, fathom.Error, "A callback cannot use a model"),
    ):
        with raises(kind if last else fathom.Error, words if last else "on another rank"):
            model.gradient(np.zeros(N))
    pde.fault = None
    close(model.cost(np.zeros(N)), residuals(np.zeros(N)) @ residuals(np.zeros(N)) / 2, 1e-9)
    pde.solve = lambda m, guess: None
    assert model.cost(np.ones(N)) == np.inf
    with raises(fathom.InputError, "data must be 4 real numbers"):
        create(Rod(), data=[1, 2])


def test_alone():
    """The other rank waits in the library."""
    model = create(Rod())
    if WORLD.rank:
        raise RuntimeError("One rank fails")
    model.fit()
    sys.exit("The fit went on")


main(globals())

# TEST rod ranks=1,2 requires=python : rod faults
# TEST alone ranks=2 requires=python fails="One rank fails" : alone
