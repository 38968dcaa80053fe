"""What Fathom raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Results


class Error(Exception):
    """The base of Fathom's exceptions. By itself it is an error in the library, and a note lists the C functions."""


class InputError(Error, ValueError):
    """An option, a file or an array is refused. The message names the cause."""


class ConvergenceError(Error):
    """A stage has not converged. The attribute `results` has what the run reached."""

    results: Results


class FathomWarning(UserWarning):
    """A result needs a second look."""
