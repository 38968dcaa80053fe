"""Meshes that need no file."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .output.table import Array

Group = ArrayLike | Callable[[Array], ArrayLike]

# By the dimension and the number of corners: Gmsh's type, and the corners of each face.
SHAPES = {
    (0, 1): (15, ""),
    (1, 2): (1, "0 1"),
    (2, 3): (2, "01 12 20"),
    (2, 4): (3, "01 12 23 30"),
    (3, 4): (4, "021 013 032 123"),
    (3, 8): (5, "0321 4567 0154 1265 2376 3047"),
}


class Box:
    """A box with so many `cells` along each axis, from `lower` to `upper`, which is then refined `refine` times.

    Its sides are `left`, `right`, `bottom` and `top`, and in 3D also `front` and `back`.
    """

    def __init__(
        self,
        cells: Sequence[int],
        upper: Sequence[float] | None = None,
        lower: Sequence[float] | None = None,
        refine: int | None = None,
    ) -> None:
        if any(corner is not None and len(corner) != len(cells) for corner in (upper, lower)):
            raise InputError(f"A box with {len(cells)} axes needs as many coordinates for a corner")
        box = {"dim": len(cells), "box_faces": cells, "box_upper": upper, "box_lower": lower}
        self.keys: dict[str, Any] = {"dm_plex": box, "dm_refine_hierarchy": refine}


class Mesh:
    """A mesh from the coordinates of its `points`, and the corners of its `cells`, counted from 0 in Gmsh's order.

    `faces` and `zones` name groups. A group of faces is a row of corners for each, and one of cells is their numbers or
    a mask. Either may be a function that tells from the centres which belong to it, as `lambda x: x[:, 0] < 1e-9` does;
    of the faces it gets those on the boundary.
    """

    def __init__(
        self,
        points: ArrayLike,
        cells: ArrayLike,
        faces: Mapping[str, Group] | None = None,
        zones: Mapping[str, Group] | None = None,
    ) -> None:
        self.points = np.array(points, dtype=float)
        if self.points.ndim != 2 or not 1 <= self.points.shape[1] <= 3 or not np.isfinite(self.points).all():
            raise InputError("The points of a mesh need a row of one to three finite coordinates each")
        self.dim = self.points.shape[1]
        self.cells = self._check_corners(cells, self.dim, "The cells")
        self.faces = {name: self._choose_faces(name, group) for name, group in (faces or {}).items()}
        self.zones = {name: self._choose_cells(name, group) for name, group in (zones or {}).items()}
        for name, members in (*self.faces.items(), *self.zones.items()):
            if not len(members) or '"' in name or not name.isprintable():
                raise InputError(f"The group {name!r} is empty, or has a quote or a line break in its name")
        if self.zones and np.bincount(np.concatenate(list(self.zones.values()))).max() > 1:
            raise InputError("A cell is in more than one zone")

    def _check_corners(self, given: ArrayLike, dim: int, what: str) -> Array:
        corners = np.array(given)
        if corners.ndim != 2 or (dim, corners.shape[1]) not in SHAPES or corners.dtype.kind not in "iu":
            counts = " or ".join(str(n) for d, n in SHAPES if d == dim)
            raise InputError(f"{what} need a row of {counts} whole numbers each, for points with {self.dim} axes")
        if corners.size and not 0 <= corners.min() <= corners.max() < len(self.points):
            raise InputError(f"{what} have a corner that is none of the points 0 to {len(self.points) - 1}")
        return corners.astype(int)

    def _choose_faces(self, name: str, group: Group) -> Array:
        if not callable(group):
            return self._check_corners(group, self.dim - 1, f"The faces of {name}")
        pattern = [[int(k) for k in face] for face in SHAPES[self.dim, self.cells.shape[1]][1].split()]
        faces = self.cells[:, pattern].reshape(-1, len(pattern[0]))
        _, first, counts = np.unique(np.sort(faces), axis=0, return_index=True, return_counts=True)
        boundary = faces[first[counts == 1]]
        return np.asarray(boundary[np.asarray(group(self.points[boundary].mean(axis=1)), dtype=bool)])

    def _choose_cells(self, name: str, group: Group) -> Array:
        chosen = np.asarray(group(self.points[self.cells].mean(axis=1)) if callable(group) else group)
        try:
            return np.unique(np.arange(len(self.cells))[chosen])
        except IndexError as error:
            raise InputError(f"The zone {name} is no mask and no list of cells: {error}") from None

    def to_gmsh(self) -> str:
        """Return the mesh in Gmsh's format 2.2, which is how the library gets it."""
        zones = np.zeros(len(self.cells), dtype=int)
        for tag, members in enumerate(self.zones.values(), 1):
            zones[members] = tag
        blocks = [(self.dim - 1, np.full(len(x), tag), x) for tag, x in enumerate(self.faces.values(), 1)]
        blocks.append((self.dim, zones, self.cells))
        groups = ((self.dim - 1, self.faces), (self.dim, self.zones))
        names = [f'{dim} {tag} "{name}"\n' for dim, named in groups for tag, name in enumerate(named, 1)]
        text, count = io.StringIO(), 0
        text.write(f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n{len(names)}\n{''.join(names)}")
        text.write(f"$EndPhysicalNames\n$Nodes\n{len(self.points)}\n")
        nodes = np.column_stack([1 + np.arange(len(self.points)), np.pad(self.points, ((0, 0), (0, 3 - self.dim)))])
        np.savetxt(text, nodes, "%.17g")
        text.write(f"$EndNodes\n$Elements\n{sum(len(tags) for _, tags, _ in blocks)}\n")
        for dim, tags, corners in blocks:
            heads = np.broadcast_arrays(count + 1 + np.arange(len(tags)), SHAPES[dim, corners.shape[1]][0], 2, tags, 1)
            np.savetxt(text, np.column_stack([*heads, corners + 1]), "%d")
            count += len(tags)
        return text.getvalue() + "$EndElements\n"
