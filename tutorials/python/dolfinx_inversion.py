"""Infers a conductivity with forms in DOLFINx, and with Fathom's optimizer and posterior.

    mpiexec -n 2 python dolfinx_inversion.py

`FormPDE` serves any residual in UFL, whose derivatives UFL takes. See docs/tutorials/dolfinx.md.
"""

import sys
from typing import Any

import numpy as np
import ufl
from dolfinx import fem, la, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

import fathom


def put(function: Any, values: Any) -> None:
    """Fathom's arrays hold the dofs that the rank owns, which DOLFINx keeps before the ghosts."""
    function.x.array[: len(values)] = values
    function.x.scatter_forward()


def assemble(form: Any, bcs: list[Any]) -> Any:
    """The rows of fixed dofs are zero."""
    vector = fem.assemble_vector(form)
    vector.scatter_reverse(la.InsertMode.add)
    for bc in bcs:
        bc.set(vector.array, alpha=0)
    return vector.array[: vector.index_map.size_local * vector.block_size]


class FormPDE(fathom.PDE):
    """The equation residual(u, m, p) = 0 for all test functions p, with Dirichlet conditions on u."""

    def __init__(self, residual: Any, states: Any, parameters: Any, bcs: list[Any]) -> None:
        self.bcs = {"u": bcs, "m": []}
        self.at = {"u": fem.Function(states), "m": fem.Function(parameters), "p": fem.Function(states)}
        self.step = {"u": fem.Function(states), "m": fem.Function(parameters)}
        u, m, p = self.at.values()
        r = residual(u, m, ufl.TestFunction(states))
        first = {name: ufl.derivative(residual(u, m, p), self.at[name]) for name in "um"}
        self.c = fem.form([ufl.derivative(r, m, self.step["m"]), ufl.replace(first["m"], {p: self.step["u"]})])
        self.w = {a + b: fem.form(ufl.derivative(first[a], self.at[b], self.step[b])) for a in "um" for b in "um"}
        direct = {"ksp_type": "preonly", "pc_type": "lu", "pc_factor_mat_solver_type": "mumps"}
        self.newton = petsc.NonlinearProblem(
            r,
            u,
            bcs=bcs,
            petsc_options_prefix="state_",
            petsc_options=direct | {"snes_rtol": 1e-12, "snes_atol": 1e-13},
        )

    def move(self, at: fathom.Point, name: str, x: Any) -> None:
        for function, values in zip(self.at.values(), at, strict=True):
            put(function, values)
        put(self.step[name], x)

    def solve(self, m: Any, guess: Any) -> Any:
        put(self.at["m"], m)
        put(self.at["u"], guess)
        self.newton.solve()
        return self.at["u"].x.array[: len(guess)] if self.newton.solver.getConvergedReason() > 0 else None

    def linearize(self, m: Any, u: Any) -> None:
        put(self.at["m"], m)
        put(self.at["u"], u)
        self.newton.A.zeroEntries()
        petsc.assemble_matrix(self.newton.A, self.newton.J, bcs=self.bcs["u"])
        self.newton.A.assemble()

    def solve_linearized(self, at: fathom.Point, b: Any, transpose: bool, rtol: float) -> Any:
        """The data do not move the fixed dofs."""
        ksp, (x, rhs) = self.newton.solver.ksp, self.newton.A.createVecs()
        for bc in self.bcs["u"]:
            dofs, owned = bc.dof_indices()
            b[dofs[:owned]] = 0
        rhs.array = b
        ksp.setOperators(self.newton.A)
        (ksp.solveTranspose if transpose else ksp.solve)(rhs, x)
        solution = x.array.copy()
        x.destroy(), rhs.destroy()
        return solution if ksp.getConvergedReason() > 0 else None

    def apply_c(self, at: fathom.Point, x: Any, transpose: bool) -> Any:
        self.move(at, "u" if transpose else "m", x)
        return assemble(self.c[transpose], self.bcs["m" if transpose else "u"])

    def apply_w(self, at: fathom.Point, block: str, x: Any) -> Any:
        self.move(at, block[1], x)
        return assemble(self.w[block], self.bcs[block[0]])


def matrix(form: Any) -> Any:
    result = petsc.assemble_matrix(fem.form(form))
    result.assemble()
    return result


def residual(u: Any, m: Any, p: Any) -> Any:
    """Heat flows from a uniform source to the cold rim, the better the warmer the plate is."""
    return (ufl.exp(m) * (1 + u**2) * ufl.dot(ufl.grad(u), ufl.grad(p)) - 10 * p) * ufl.dx(degree=4)


square = mesh.create_unit_square(MPI.COMM_WORLD, 24, 24)
states, parameters = (fem.functionspace(square, ("Lagrange", degree)) for degree in (2, 1))
square.topology.create_connectivity(1, 2)
rim = fem.locate_dofs_topological(states, 1, mesh.exterior_facet_indices(square.topology))
pde = FormPDE(residual, states, parameters, [fem.dirichletbc(0.0, rim, states)])

# Thermometers at the vertices of a coarser grid. Each rank has the rows of those that it owns.
n = states.dofmap.index_map.size_local
x = states.tabulate_dof_coordinates()[:n, :2]
nodes = np.flatnonzero((abs(6 * x - np.round(6 * x)) < 1e-9).all(axis=1) & (abs(x - 0.5) < 0.49).all(axis=1))
rows = (np.arange(len(nodes) + 1), states.dofmap.index_map.local_range[0] + nodes)
csr = (*(part.astype(PETSc.IntType) for part in rows), np.ones(len(nodes)))
observe = PETSc.Mat().createAIJ(((len(nodes), None), (n, None)), csr=csr)

# Synthetic data, from a plate with a patch that conducts well.
truth = fem.Function(parameters)
truth.interpolate(lambda x: np.exp(-((x[0] - 0.35) ** 2 + (x[1] - 0.6) ** 2) / 0.05))
true_m = truth.x.array[: parameters.dofmap.index_map.size_local]
readings = pde.solve(true_m, np.zeros(n))[nodes]
noise = 0.002 * np.random.default_rng(1).standard_normal((7, 7))[tuple(np.rint(6 * x[nodes]).astype(int).T)]
data = np.concatenate(square.comm.allgather(readings + noise))

a, b = ufl.TrialFunction(parameters), ufl.TestFunction(parameters)
prior = fathom.Prior(K=matrix((0.1 * ufl.dot(ufl.grad(a), ufl.grad(b)) + 4 * a * b) * ufl.dx), M=matrix(a * b * ufl.dx))
model = fathom.Model(pde, observe=observe, data=data, noise=0.002, prior=prior)
errors = model.check_derivatives()
posterior = model.fit()

# The arrays are whole on every rank, in the global order of DOLFINx.
m = posterior["m"]
true_m = np.concatenate(square.comm.allgather(true_m))
inside = np.mean(abs(m.map - true_m) < 2 * m.posterior_std)
left = np.linalg.norm(m.map - true_m) / np.linalg.norm(true_m)
PETSc.Sys.Print(f"{posterior}\nThe cost is {posterior.summary['cost']:.6f}, and the MAP point is off by {left:.0%}")
PETSc.Sys.Print(f"The truth is within two standard deviations at {inside:.0%} of the nodes")
if not (max(errors.values()) < 1e-5 and inside > 0.9 and left < 0.5):
    sys.exit(f"The inversion is wrong; the errors of the derivatives are {errors}")

# TEST plate ranks=1,2 requires=dolfinx,python
