"""The fields of a .vtu file of Fathom's, and their sections."""

from __future__ import annotations

import base64
import itertools
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .table import Array, Table

# VTK's cell types: the dimension, and whether the cell is a simplex.
SHAPES = {
    code: shape
    for shape, codes in {
        (1, True): (3, 21, 68),
        (2, True): (5, 22, 69),
        (2, False): (9, 28, 70),
        (3, True): (10, 24, 71),
        (3, False): (12, 29, 72),
    }.items()
    for code in codes
}
CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])


@dataclass
class Grid:
    """Fields at points. Each cell is the union of linear simplices, `pieces`, among its points."""

    dim: int
    axes: str  # the names of the coordinates
    points: Array
    cells: Array
    pieces: Array
    fields: dict[str, Array]


def split_cell(dim: int, simplex: bool, degree: int) -> tuple[Array, Array]:
    """Return the weights of a cell's corners at its lattice points, and Kuhn's simplices among those."""
    # A simplex is the part of the cube whose coordinates descend.
    steps = [s for s in itertools.product(range(degree + 1), repeat=dim) if not simplex or list(s) == sorted(s)[::-1]]
    number = {s: i for i, s in enumerate(steps)}
    pieces = []
    for start, order in itertools.product(steps, itertools.permutations(range(dim))):
        path = [tuple(s + (axis in order[:k]) for axis, s in enumerate(start)) for k in range(dim + 1)]
        if all(s in number for s in path):
            pieces.append([number[s] for s in path])
    t = np.array(steps) / degree
    if simplex:
        return -np.diff(t, axis=1, prepend=1, append=0), np.array(pieces)
    return np.where(CUBE[: 2**dim, :dim], t[:, None], 1 - t[:, None]).prod(axis=2), np.array(pieces)


def find_pieces(dim: int, simplex: bool, points: Array, cells: Array) -> Array:
    """Return the simplices of a cell in the file's order of points, which the straightest cell reveals."""
    degree = 1
    while len((split := split_cell(dim, simplex, degree))[0]) < cells.shape[1]:
        degree += 1
    weights, pieces = split
    for cell in cells:
        x = points[cell]
        order = np.linalg.norm((weights @ x[: weights.shape[1]])[:, None] - x, axis=2).argmin(axis=1)
        if len(set(order)) == len(order):
            return order[pieces]
    return find_pieces(dim, simplex, points, cells[:, : weights.shape[1]])


def read_grid(content: bytes) -> Grid:
    root = ElementTree.fromstring(content)
    order: Any = ">" if root.get("byte_order") == "BigEndian" else "<"
    arrays: dict[str, Array] = {}
    for node in root.iter("DataArray"):
        kind = np.dtype(node.attrib["type"].lower()).newbyteorder(order)
        values = np.frombuffer(base64.b64decode(node.text or ""), kind, offset=8)
        arrays[node.attrib["Name"]] = values.reshape(-1, int(node.get("NumberOfComponents", 1)))
    dim, simplex = SHAPES[int(arrays.pop("types")[0, 0])]
    points = arrays.pop("Points")
    kept = sorted(np.argsort(-np.ptp(points, axis=0))[:dim])  # a section lies in any coordinate plane
    points = points[:, kept]
    if root.find(".//PointData[@Vectors]") is not None:  # the fields have been filled up to three components
        arrays |= {name: values[:, kept] for name, values in arrays.items() if values.shape[1] == 3}
    cells = arrays.pop("connectivity").reshape(len(arrays.pop("offsets")), -1)
    return Grid(
        dim, "".join("xyz"[axis] for axis in kept), points, cells, find_pieces(dim, simplex, points, cells), arrays
    )


def simplices(grid: Grid, data: Array, cells: Array) -> Array:
    """Return the data of the points at the corners of the simplices that make up some cells."""
    values, pieces = data[cells], grid.pieces
    if cells.shape[1] == 2**grid.dim:
        # The diagonals of coarse multilinear cells would show as streaks.
        weights, pieces = split_cell(grid.dim, False, int(np.clip(np.sqrt(10000 / max(len(cells), 1)), 1, 5)))
        values = values[:, :1] + weights @ (values - values[:, :1])
    return values[:, pieces].reshape(-1, grid.dim + 1, data.shape[1])


def cut(grid: Grid, data: Array, axis: int, level: float) -> Array:
    """Return the data, which begin with the coordinates, on the triangles in which a plane meets a 3D grid."""
    # A plane along faces moves off them, towards the middle of the mesh.
    heights = grid.points[:, axis]
    shifted = level + 1e-7 * np.ptp(heights) * (1 if level < heights.mean() else -1)
    above = (heights > shifted)[grid.cells]
    tetrahedra = simplices(grid, data, grid.cells[above.any(axis=1) & ~above.all(axis=1)])
    tetrahedra = np.take_along_axis(tetrahedra, tetrahedra[..., axis, None].argsort(axis=1), axis=1)
    below = (tetrahedra[..., axis] <= shifted).sum(axis=1)
    triangles = []
    # With so many corners below the plane, a triangle's corners lie on the edges from these to those.
    for count, lower, upper in ((1, "000", "123"), (3, "012", "333"), (2, "001", "233"), (2, "011", "232")):
        a, b = (tetrahedra[below == count][:, [int(c) for c in corners]] for corners in (lower, upper))
        triangles.append(a + (b - a) * ((shifted - a[..., axis]) / (b - a)[..., axis])[..., None])
    if not sum(map(len, triangles)):
        raise ValueError(f"the plane {'xyz'[axis]} = {level:.10g} misses the mesh; choose another slice")
    return np.concatenate(triangles)


def list_values(grid: Grid, by_cell: bool) -> Table:
    """Return a row for each node or each cell, in an order that does not depend on the ranks of the run."""
    points, fields = grid.points, grid.fields
    if by_cell:
        points, fields = points[grid.cells].mean(axis=1), {name: x[grid.cells[:, 0]] for name, x in fields.items()}
    # A node between two ranks is in the file twice. One on a crack is too, but has two values.
    keys = np.nan_to_num(np.column_stack([points, next(iter(fields.values()))]), posinf=0, neginf=0)
    spans = np.maximum(np.ptp(keys, axis=0), 1e-6 * abs(keys).max(axis=0) + 1e-300)
    _, rows = np.unique(np.rint((keys - keys.min(axis=0)) / spans * 2**26), axis=0, return_index=True)
    columns = {name: x[rows, 0] if x.shape[1] == 1 else x[rows] for name, x in fields.items()}
    return Table(zip(grid.axes, points[rows].T, strict=True), **columns)
