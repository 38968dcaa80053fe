"""The unknowns of a model and the terms of its PDE. Each is an entry of a problem file, and takes all its keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias

from .output.table import Array


class Frame(Protocol):
    """A DataFrame of pandas."""

    index: Any
    columns: Any

    def to_csv(self, *arguments: Any, **keywords: Any) -> Any: ...


Path: TypeAlias = str | PathLike[str]
Value: TypeAlias = float | Path | Sequence[float | str] | Array  # a number, an expression or a raster; or several
Rows: TypeAlias = Path | Frame | Mapping[str, Any] | Array | Sequence[Sequence[float]]


class Parameter:
    """What the kinds of parameters share."""

    def __init__(self, kind: str, data: Rows | None = None, noise: float | None = None, **keys: Any) -> None:
        self.keys = {"kind": kind, "obs_file": data, "obs_noise_std": noise} | keys

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in self.keys.items() if value is not None and key != "kind")
        return f"{type(self).__name__}({', '.join(given)})"


class Field(Parameter):
    """A continuous field, with the mean, the standard deviation and the correlation length of its prior.

    `faces` puts it on groups of the boundary, and `value` makes it known. Any parameter may have bounds in `lower` and
    `upper`, and measurements of its own in `data`, with their `noise`.
    """

    def __init__(
        self, mean: Value | None = None, std: Value | None = None, length: Value | None = None, **keys: Any
    ) -> None:
        super().__init__("field", **{"mean": mean, "std": std, "correlation_length": length} | keys)


class Cells(Parameter):
    """A value for each cell."""

    def __init__(
        self, mean: Value | None = None, std: Value | None = None, length: Value | None = None, **keys: Any
    ) -> None:
        super().__init__("cells", **{"mean": mean, "std": std, "correlation_length": length} | keys)


class Zones(Parameter):
    """A value for each of some groups of cells, or for each whole number of a `zone_map`."""

    def __init__(
        self, zones: Sequence[str | int] | None = None, mean: Value | None = None, std: Value | None = None, **keys: Any
    ) -> None:
        super().__init__("zones", zones=zones, mean=mean, std=std, **keys)


class Scalar(Parameter):
    """One number."""

    def __init__(self, mean: float | str | None = None, std: float | str | None = None, **keys: Any) -> None:
        super().__init__("scalar", mean=mean, std=std, **keys)


class Density:
    """A term of the PDE: the name of a ready density, a file with one, or its source in C++.

    A source is compiled once, and then comes from the cache. It needs no `#include`. The keys are those of an entry of
    `physics`, such as `faces`, `parameters` and `constants`.
    """

    def __init__(self, density: Path, **keys: Any) -> None:
        self.density, self.keys = density, keys
