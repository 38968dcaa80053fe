"""Solves Poisson's equation on quadratic tetrahedra in DOLFINx, with CG and Fathom's pmg.

    mpiexec -n 2 python pmg_dolfinx.py -dll_append /path/libfathom.so [-n cells a side] [-poisson_ksp_view]

DOLFINx has no DMPlex, so the script gives pmg the interpolation from linear elements itself.
"""

import sys

import petsc4py

petsc4py.init(sys.argv)  # loads the library; it must come before DOLFINx starts PETSc

import numpy as np
import ufl
from dolfinx import fem, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

n = PETSc.Options().getInt("n", 12)
cube = mesh.create_unit_cube(MPI.COMM_WORLD, n, n, n)
quadratic = fem.functionspace(cube, ("Lagrange", 2))
linear = fem.functionspace(cube, ("Lagrange", 1))

exact = fem.Function(quadratic)
exact.interpolate(lambda x: x[0] ** 2 + 2 * x[1] ** 2 + 3 * x[2] ** 2)
cube.topology.create_connectivity(2, 3)
boundary = fem.locate_dofs_topological(quadratic, 2, mesh.exterior_facet_indices(cube.topology))

u, v = ufl.TrialFunction(quadratic), ufl.TestFunction(quadratic)
problem = petsc.LinearProblem(
    ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx,
    -12 * v * ufl.dx,
    bcs=[fem.dirichletbc(exact, boundary)],
    petsc_options_prefix="poisson_",
    petsc_options={"ksp_type": "cg", "pc_type": "pmg", "ksp_rtol": 1e-10, "ksp_error_if_not_converged": True},
)

interpolation = petsc.interpolation_matrix(linear, quadratic)
interpolation.assemble()
problem.solver.getPC().compose("pmg_interpolation", interpolation)

solution = problem.solve()
error = cube.comm.allreduce(np.abs(solution.x.array - exact.x.array).max(initial=0), MPI.MAX)
PETSc.Sys.Print(f"{problem.solver.getIterationNumber()} iterations, largest error {error:.1e}")
if not error < 1e-7:
    sys.exit("The solution is not the quadratic that the elements contain")

# TEST cube ranks=2 requires=dolfinx : -dll_append @LIBRARY@ -n 6 -poisson_ksp_max_it 20
