"""A PDE in a discretization of your own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from .output.table import Array


class Point(NamedTuple):
    """A point of linearization: the state, the parameter and, for second derivatives, the adjoint."""

    u: Array
    m: Array
    p: Array


class PDE(ABC):
    """An equation r(u, m) = 0, by its solves and products. A is the derivative of r in u, and C that in m.

    The methods are called on all ranks. They get and return NumPy arrays of the entries that the rank owns. A solve
    that fails returns None. Set `linear` if r is affine in u: `linearize` then runs once for each m, before `solve`.
    """

    linear = False

    @abstractmethod
    def solve(self, m: Array, guess: Array) -> ArrayLike | None:
        """Return the state."""

    def linearize(self, m: Array, u: Array) -> None:  # noqa: B027
        """Prepare the solves with A, as by factoring it. This is called whenever A may have changed."""

    @abstractmethod
    def solve_linearized(self, at: Point, b: Array, transpose: bool, rtol: float) -> ArrayLike | None:
        """Solve A x = b, or with the transpose. A relative residual of `rtol` will do, and 0 asks for full accuracy."""

    @abstractmethod
    def apply_c(self, at: Point, x: Array, transpose: bool) -> ArrayLike:
        """Return C x, or with the transpose."""

    def apply_w(self, at: Point, block: Literal["uu", "um", "mu", "mm"], x: Array) -> ArrayLike:
        """Return a block of the second derivatives of p . r, times x. The first letter tells the rows.

        Without this method, every Hessian is the Gauss-Newton one.
        """
        raise NotImplementedError


@dataclass
class Prior:
    """The Gaussian prior of a `PDE`'s parameter, with the precision K inv(M) K.

    K is gamma times a stiffness matrix plus delta times the mass matrix M. With `prior_type="laplacian"` the precision
    is K itself. The matrices are petsc4py's, or on one rank SciPy's or NumPy's.
    """

    K: Any
    M: Any
    mean: ArrayLike = 0.0
