"""Turns Python's keywords into options, as the keys of a problem file become. Arrays become files."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError
from .mesh import Box, Mesh
from .parts import Density, Parameter


class Content(NamedTuple):
    """Of a file that an option names."""

    suffix: str
    text: str


Options = dict[str, str | Content]

ALIASES = {"data": "obs_file", "noise": "obs_noise_std", "sources": "source_file"}
ENTRY_KEYS = {
    "dirichlet": {"ids", "value", "field", "components", "source"},
    "physics": {"density"},
    "parameters": {"kind", "mean", "std", "value"},
}
PREAMBLE = '#include <fathom/density.hpp>\nusing namespace fathom;\n#line 1 "density"\n'


def write_table(key: str, rows: Any) -> str:
    """The library's reader finds the columns and the gaps, as in any file."""
    if hasattr(rows, "columns") and hasattr(rows, "to_csv"):
        return str(rows.to_csv(index=any(rows.index.names), header=has_names(key, rows.columns)))
    if names := getattr(getattr(rows, "dtype", None), "names", None):
        rows = {name: rows[name] for name in names}
    header = list(rows) if isinstance(rows, Mapping) else None
    try:
        columns = np.broadcast_arrays(*map(list_cells, rows.values())) if header else list_cells(rows).T
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{key}: the columns of a table need equal lengths") from None
    if np.ndim(columns) != 2:
        raise InputError(f"{key}: a table is a path, a DataFrame, a dictionary of columns, or an array of rows")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [*([header] if header and has_names(key, header) else []), *zip(*columns, strict=True)]
    )
    return text.getvalue()


def has_names(key: str, labels: Iterable[Any]) -> bool:
    """A header of numbers, as pandas gives a plain array, would be read as a row of data."""
    numbers = [bool(re.fullmatch(r"[-+.\d ]+", str(label))) for label in labels]
    if any(numbers) and not all(numbers):
        raise InputError(f"{key}: give all columns names, or none; some have numbers")
    return not any(numbers)


def list_cells(values: Any) -> Any:
    """What is masked or NaN becomes an empty cell, and a date its text."""
    array = np.ma.asarray(values)
    if array.dtype.kind in "mc":
        raise InputError("A table cannot hold complex numbers or durations; give times in the model's unit")
    cells = np.array((array.astype(str) if array.dtype.kind == "M" else array).tolist(), dtype=object)
    cells[cells != cells] = None
    return cells


def write_value(key: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, list | tuple | range | np.ndarray):
        return ",".join(write_value(key, item) for item in np.asarray(value, dtype=object).ravel())
    raise InputError(f"{key}: a value is a number, a text, a path or a list of them, not {type(value).__name__}")


def name_term(term: Any, taken: list[str]) -> Any:
    """A term of the physics as an entry with a name that is free."""
    term = Density(term) if isinstance(term, str | os.PathLike) else term
    if not isinstance(term, Density):
        return term
    text = os.fsdecode(term.density)
    source = "FATHOM_DENSITY" in text or "\n" in text
    name = text if text.isidentifier() and not source else "own"
    name += str(len(taken) + 1) * (name in taken)
    density = Content(".cxx", PREAMBLE + text + "\n") if source else None if name == text else text
    return {name: {"density": density} | term.keys}


def flatten_entries(key: str, entries: list[Any]) -> Options:
    """The option of a list has the names of its entries, whose keys follow those."""
    options: Options = {}
    names: list[str] = []
    for given in entries:
        entry = name_term(given, names) if key == "physics" else given
        for name, keys in entry.items() if isinstance(entry, Mapping) else [(entry, None)]:
            names.append(str(name))
            options |= flatten(f"{key}_{name}", keys)
    return options | {key: ",".join(names)}


def flatten(key: str, value: Any) -> Options:
    if value is None:
        return {}
    if isinstance(value, Content):
        return {key: value}
    if key.endswith(("_file", "_filename", "output_dir")):
        if isinstance(value, str | os.PathLike):
            return {key: "none" if value == "none" else os.path.join(os.getcwd(), value)}
        return {key: Content(".csv", write_table(key, value))}
    if key.endswith("_columns") and isinstance(value, Mapping):
        return {key: ",".join(f"{role}={column}" for role, column in value.items())}
    if isinstance(value, Parameter):
        value = value.keys
    if key in ENTRY_KEYS and not (isinstance(value, Mapping) and ENTRY_KEYS[key] & set(value)):
        return flatten_entries(key, list(value) if isinstance(value, list | tuple) else [value])
    if isinstance(value, Mapping):
        return {k: v for name, inner in value.items() for k, v in flatten(f"{key}_{name}", inner).items()}
    return {key: write_value(key, value)}


def translate(keywords: Mapping[str, Any]) -> dict[str, Options]:
    """Return the options of each keyword. A parameter's are under the name of its entry."""
    found: dict[str, Options] = {}
    for key, value in keywords.items():
        if isinstance(value, Parameter):
            found[f"parameters {key}"] = flatten(f"parameters_{key}", value)
        elif key != "mesh" or isinstance(value, Mapping):
            found[ALIASES.get(key, key)] = flatten(ALIASES.get(key, key), value)
        elif isinstance(value, Box):
            found[key] = {k: v for name, inner in value.keys.items() for k, v in flatten(name, inner).items()}
        elif isinstance(value, str | os.PathLike | Mesh):
            found[key] = flatten(
                "dm_plex_filename", Content(".msh", value.to_gmsh()) if isinstance(value, Mesh) else value
            )
        else:
            raise InputError(f"mesh: it is a path, a Box or a Mesh, not {type(value).__name__}")
    return found


def merge(found: Mapping[str, Options]) -> Options:
    options = {key: value for part in found.values() for key, value in part.items()}
    if names := [key.removeprefix("parameters ") for key in found if key.startswith("parameters ")]:
        if "parameters" in options:
            raise InputError("Give the parameters either as keywords or in `parameters`")
        options["parameters"] = ",".join(names)
    return options
