"""tables.py CASE BUILD: what the tutorials make of the tables that users have."""

import re
import shlex
from pathlib import Path

import workflow
from meshes import write_square
from workflow import TUTORIALS, close, launch, refuses, solve, table

SMALL = ["-dm_plex_box_faces", "4,4"]
POINTS = [(0.25, 0.75, 0.74), (0.75, 0.25, 0.24)]


def check(text, *options, sigma=0.01, ranks=1, axes="xy"):
    """The table must give POINTS, with this sigma."""
    Path("wells.csv").write_text(text)
    got = solve(ranks, "-obs_file", "wells.csv", *options)
    rows = table("out/observations.csv")
    assert [(row[axes[0]], row[axes[1]], row["value"]) for row in rows] == POINTS
    close(got["misfit"], sum((row["value"] - row["predicted"]) ** 2 for row in rows) / (2 * sigma**2), 1e-6)
    assert got["text"].count("Read 2 rows of wells.csv") == 1
    return got["text"]


def advice(text, *options, ranks=1, **keywords):
    """The option that the refusal of a table prints, as a shell reads it."""
    Path("wells.csv").write_text(text)
    code, said = launch(ranks, options, **keywords)
    option = re.search(r"^ +(-\w*obs_columns .*)", said, re.MULTILINE)
    assert code and option
    return shlex.split(option[1])


def test_clear_tables():
    assert 'ignored: 1 "Obs"' in check("Obs,X,Y,Head\n1,0.25,0.75,0.74\n2,0.75,0.25,0.24\n", *SMALL)
    check("well,x,y,value,error\n#1,0.25,0.75,0.74,0.5\nMW2,0.75,0.25,0.24,0.5\n", *SMALL, sigma=0.5, ranks=2)
    check("# northing easting head\n0.75 0.25 0.74\n0.25 0.75 0.24\n", *SMALL)
    assert "skipped 2" in check("x,y,z\n0.25,0.75,0.74\n0.5,0.5,\n0.75,0.25,0.24\nTotal,1,0.98\n", *SMALL)


def test_advice():
    text = 'well,x,y,"head, in $m (asl)",temperature\nA,0.25,0.75,0.74,11.0\nB,0.75,0.25,0.24,11.5\n'
    check(text, *SMALL, *advice(text, *SMALL, "-obs_file", "wells.csv", ranks=2))
    check(text, *SMALL, "-obs_columns", "value=head, in $m")
    refuses("-obs_columns needs -obs_file", *SMALL, "-obs_columns", "value=3")


def test_sections():
    mesh = write_square(lambda x, y: (x, 5, y))
    check("x,y,z,head\n0.25,5,0.75,0.74\n0.75,5,0.25,0.24\n", *mesh, axes="xz")
    check(Path("out/observations.csv").read_text(), *mesh, axes="xz")
    text = "easting,northing,elevation,head\n-3,0.25,0.75,0.74\n-3,0.75,0.25,0.24\n"
    mesh = write_square(lambda x, y: (-3, x, y))
    check(text, *mesh, *advice(text, *mesh, "-obs_file", "wells.csv"), axes="yz")


def test_prefix():
    data = TUTORIALS / "data"
    text = (data / "plate_y.csv").read_text().replace("x,y,component,value", "a,b,component,u")
    options = ["-dm_plex_filename", data / "plate.msh", "-x_obs_file", data / "plate_x.csv", "-y_obs_file", "wells.csv"]
    option = advice(text, *options, program="tutorials/modulus")
    assert option == ["-y_obs_columns", "x=1,y=2,component=3,value=4"]
    said = launch(1, [*options, *option, "-tao_max_it", "0"], program="tutorials/modulus")[1]
    assert 'columns used: x=1 "a", y=2 "b", component=3 "component", value=4 "u"' in said


if __name__ == "__main__":
    workflow.main(globals())
