"""meshes.py CASE BUILD: runs the subsurface tutorial on sections and periodic meshes, and reads what it writes."""

import importlib.util
import itertools
import math
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from workflow import HERE, TUTORIALS, close, launch, main, nodal, read_vtu, refuses, require, solve, table

N = 6  # cells along a side


def write_square(place=lambda x, y: (x, y, 0), periodic=False):
    """Quadrilaterals on the unit square, mapped into space. The sides have the groups of PETSc's box."""

    def node(i, j):
        return 1 + i + (N + 1) * j

    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", str((N + 1) ** 2)]
    for j, i in itertools.product(range(N + 1), repeat=2):
        lines.append(" ".join(map(str, (node(i, j), *place(i / N, j / N)))))
    elements = [(1, 1 + 2 * top, node(i, N * top), node(i + 1, N * top)) for i in range(N) for top in (0, 1)]
    for i, j in itertools.product(range(N), repeat=2):
        elements.append((3, 9, node(i, j), node(i + 1, j), node(i + 1, j + 1), node(i, j + 1)))
    lines += ["$EndNodes", "$Elements", str(len(elements))]
    for k, (kind, group, *corners) in enumerate(elements, 1):
        lines.append(" ".join(map(str, (k, kind, 2, group, group, *corners))))
    lines.append("$EndElements")
    if periodic:
        lines += ["$Periodic", "1", "1 2 4", str(N + 1), *(f"{node(N, j)} {node(0, j)}" for j in range(N + 1))]
        lines.append("$EndPeriodic")
    Path("square.msh").write_text("\n".join([*lines, ""]))
    return ["-dm_plex_filename", "square.msh"]


def signed_measure(path):
    """The area or volume of straight cells, from the first corner and the next along each axis."""
    grid, total = read_vtu(path), 0
    size = grid["offsets"][0][0]
    neighbours, share = {9: ((1, 3), 1), 10: ((1, 2, 3), 1 / 6), 12: ((1, 3, 4), 1)}[
        {28: 9, 70: 9, 24: 10, 71: 10, 29: 12, 72: 12}.get(grid["types"][0][0], grid["types"][0][0])
    ]
    for start in range(0, len(grid["connectivity"]), size):
        x = [grid["Points"][i] for (i,) in grid["connectivity"][start : start + size]]
        a, b, c = [*([p - q for p, q in zip(x[k], x[0], strict=True)] for k in neighbours), (0, 0, 1)][:3]
        total += share * sum(a[d] * (b[d - 2] * c[d - 1] - b[d - 1] * c[d - 2]) for d in range(3))
    return total


def test_orientation():
    for mesh, degree, ranks in [
        (["-dm_plex_filename", HERE.parent / "io/data/mirrored-cube.msh"], 1, 1),
        (["-dm_plex_filename", HERE.parent / "io/data/mirrored-cube.msh"], 3, 2),
        (["-dm_plex_filename", TUTORIALS / "data/cube_tet.msh"], 2, 1),
        (write_square(lambda x, y: (1 - x, y, 0)), 2, 1),
    ]:
        assert launch(ranks, [*mesh, "-degree", degree], program="tests/test_vtu")[0] == 0
        close(signed_measure("field.vtu"), 1, 1e-12)


def test_vectors():
    """Component c of the field is 1 + c + x + 2 y, in the mesh's own coordinates."""
    for place in (lambda x, y: (x, y, 0), lambda x, y: (x, 0, y), lambda x, y: (0, x, y)):
        assert launch(1, write_square(place), program="tests/test_vtu")[0] == 0
        assert ElementTree.parse("field.vtu").find(".//PointData").get("Vectors") == "u"
        grid = read_vtu("field.vtu")
        for point, u in zip(grid["Points"], grid["u"], strict=True):
            value = 1 + sum(x * weight for x, weight in zip(point, place(1, 2), strict=True))
            close(math.dist(u, place(value, value + 1)), 0, 0, 1e-13)


def test_sections():
    options = ["-synthetic_points", "30", "-probe", "0.25,0.75"]
    flat = solve(1, *write_square(), *options, "-output_dir", "flat")
    sites = table("flat/observations.csv")
    for ranks, axes, place in ((1, "xz", lambda x, y: (x, 4500122.25, y)), (2, "yz", lambda x, y: (-3, x, y))):
        got = solve(ranks, *write_square(place), *options)
        close(got["cost"], flat["cost"], 1e-8)
        close(got["map_at_probe"], flat["map_at_probe"], 1e-4)
        for name, field in (("parameter", "map"), ("state", "state"), ("observations", "value")):
            moved, expected = nodal(f"out/{name}.vtu", field), nodal(f"flat/{name}.vtu", field)
            assert len(moved) == len(expected)
            for (x, y, _), value in expected.items():
                close(moved[place(x, y)], value, 0, 1e-4)
        assert [[row[axis] for axis in axes] for row in table("out/observations.csv")] == [
            [row["x"], row["y"]] for row in sites
        ]
    again = solve(1, *write_square(place), "-obs_file", "out/observations.csv", "-output_dir", "again")
    close(again["cost"], flat["cost"], 1e-8)
    if importlib.util.find_spec("matplotlib"):
        subprocess.run([sys.executable, TUTORIALS / "report.py", "out", "-o", "report.svg"], check=True)
        assert all(f"<!-- {axis} -->" in Path("report.svg").read_text() for axis in "yz")


def write_wells(shift=0):
    rows = [((0.02 + 0.19 * k + shift) % 1, 0.2 + 0.11 * k, 0.2 + 0.11 * k + 0.04 * (-1) ** k) for k in range(6)]
    Path("wells.csv").write_text("x,y,value\n" + "".join(f"{x},{y},{value}\n" for x, y, value in rows))
    return ["-obs_file", "wells.csv"]


def test_periodic():
    """The joined mesh is PETSc's periodic box, on which the seam is a place like any other."""
    posterior = ["-laplace_rank", "6", "-laplace_gauss_newton", "-prior_estimator_exact"]
    box = ["-dm_plex_box_faces", f"{N},{N}", "-dm_plex_box_bd", "periodic,none"]
    whole = solve(1, *box, *write_wells(), *posterior, "-output_dir", "box")
    got = solve(2, *write_square(periodic=True), *write_wells(0.5), *posterior)
    close(got["cost"], whole["cost"], 1e-8)
    for name, field in (("parameter", "map"), ("parameter", "posterior_std"), ("state", "state")):
        values, expected = nodal(f"out/{name}.vtu", field), nodal(f"box/{name}.vtu", field)
        assert values.keys() == expected.keys()
        for (x, y, z), value in values.items():
            close(value, expected[round((x + 0.5) % 1, 9), y, z], 0, 1e-3)
        close(signed_measure(f"out/{name}.vtu"), 1, 1e-12)
    prior = nodal("out/parameter.vtu", "prior_std")
    for (_, y, z), value in prior.items():
        close(value, prior[0.5, y, z], 1e-5)


def test_paired_faces():
    """A box that is periodic by pairs of faces has no boundary there either. Two ranks meet some ghosts twice."""
    options = ["-dm_plex_box_faces", f"{N},{N}", *write_wells()]
    plain = ["-dm_plex_box_bd", "periodic,none"]
    zbox = [*plain, "-dm_plex_shape", "zbox"]
    expected = solve(1, *options, *plain)["cost"]
    for kind in (zbox, ["-dm_plex_box_label", "-dm_plex_box_label_bd", "periodic,none"]):
        close(solve(2, *options, *kind)["cost"], expected, 1e-8)
        refuses("forgets the paired faces", *options, *kind, "-dm_refine_hierarchy", "1")
    require("scalapack")
    refuses("kernel of a prior cannot cross", *options, *zbox, "-prior_kernel", "matern32")


def test_periodic_kernel():
    require("scalapack")
    options = [*write_square(periodic=True), "-prior_kernel", "matern32", "-prior_variance", "1"]
    options += ["-prior_correlation_length", "0.4"]
    close(solve(2, *options, *write_wells(0.5))["cost"], solve(1, *options, *write_wells())["cost"], 1e-8)


def test_periodic_refusals():
    def sector(start):
        """One radian of a ring. The head, which is y, is the same at its two ends if it is symmetric about x = 0."""
        return write_square(lambda x, y: ((1 + y) * math.sin(start + x), (1 + y) * math.cos(start + x), 0), True)

    refuses(r"Dirichlet value at \(.*periodic image", *sector(0))
    solve(1, *sector(-0.5))
    refuses("turned against each other", *sector(-0.5), "-prior_kernel", "matern32")
    box = ["-dm_plex_box_faces", "1,3", "-dm_plex_box_bd", "periodic,none"]
    refuses("reaches from one periodic side to the other", *box)


def test_periodic_resume():
    require("hdf5")
    options = [*write_square(periodic=True), *write_wells(), "-dm_refine_hierarchy", "1"]
    whole = solve(1, *options)
    solve(2, *options, "-tao_max_it", "2", "-checkpoint_file", "c.h5", status=1)
    got = solve(1, *options, "-resume_file", "c.h5")
    assert "Resuming after step 2" in got["text"] and "first guess" not in got["text"]
    close(got["cost"], whole["cost"], 1e-8)
    refuses("another mesh", *options, "-resume_file", "c.h5", "-dm_plex_gmsh_periodic", "0")


if __name__ == "__main__":
    main(globals())
