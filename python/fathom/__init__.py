"""Fast solvers and Bayesian inversion for PETSc.

Importing the package registers Fathom's solvers with petsc4py. A `Model` describes an inverse problem, and its `fit()`
gives a `Posterior`. The manual's page python.md is the guide.
"""

from ._library import BUILD
from .errors import ConvergenceError, Error, FathomWarning, InputError
from .mesh import Box, Mesh
from .model import Model
from .output.table import Table
from .parts import Cells, Density, Field, Scalar, Zones
from .pde import PDE, Point, Prior
from .posterior import Posterior
from .results import Results, load

__version__: str = BUILD["version"]
__all__ = [
    "Model",
    "Posterior",
    "Results",
    "Table",
    "load",
    "Field",
    "Cells",
    "Zones",
    "Scalar",
    "Density",
    "Box",
    "Mesh",
    "PDE",
    "Point",
    "Prior",
    "Error",
    "InputError",
    "ConvergenceError",
    "FathomWarning",
]
