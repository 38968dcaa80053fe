"""Columns of numbers or names."""

from __future__ import annotations

import csv
import html
import io
import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

TEXTS = ("source", "field", "name", "zone", "kind")  # the columns that hold no numbers
SHOWN = 12  # rows


class Table(dict[str, Array]):
    """A dictionary of columns of equal length, which are also attributes. `pandas.DataFrame(table)` converts it."""

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(f"the table has no column {name}; it has {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    @property
    def points(self) -> Array:
        """The coordinates, with a row for each point."""
        return np.column_stack([self[axis] for axis in "xyz" if axis in self] or [self.x])

    def rows(self, which: Array | slice) -> Table:
        """Return the rows with these numbers, or those at which a mask is true."""
        return Table({name: column[which] for name, column in self.items()})

    def _cells(self) -> list[list[str]]:
        count = len(next(iter(self.values()), ()))
        rows = zip(*self.rows(slice(SHOWN)).values(), strict=True)
        cells = [[f"{x:.6g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
        return [list(self), *cells, *[[f"({count} rows)"] + [""] * (len(self) - 1)] * (count > SHOWN)]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in cells)

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in self._cells())
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def read_table(content: bytes) -> Table:
    names, *rows = csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))
    table = Table()
    for k, name in enumerate(names):
        if name in TEXTS:  # an apostrophe keeps spreadsheets from taking a name for a formula
            table[name] = np.array([re.sub(r"^'(?=[-+=@\t\r])", "", row[k]) for row in rows], dtype=str)
        else:
            table[name] = np.array([row[k] or "nan" for row in rows], dtype=float)
    return table
