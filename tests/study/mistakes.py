"""mistakes.py CASE BUILD: gives the program files as people save them, and files with mistakes."""

import re
import struct
from pathlib import Path

import workflow
from problems import BOX, all_close, column, rows, run, start, write_table
from workflow import launch, read_vtu, require

GOOD = BOX + (
    "physics:\n  - diffusion\n  - load: {constants: 1}\ndirichlet:\n  ids: [left, right]\n"
    "prior: {mean: 0, std: 1, correlation_length: 0.5}\nobs:\n  file: data.csv\n  noise_std: 0.1\n"
)
FORWARD = BOX + "physics: diffusion\ndirichlet: left\nprior: {std: 1, correlation_length: 1}\nforward: true\n"


def refuses(cause, text, *options, ranks=1):
    code, printed = start(text, options, ranks)
    assert code and re.search(cause, printed), cause
    assert not re.search(r"^step +cost|PETSC ERROR", printed, re.MULTILINE) and printed.count("fathom: ") == 1


def test_keys():
    write_table("data.csv", "x,y,value", [(1, 0.5, 0.4)])
    run(GOOD)
    listed = "parameters:\n  - k: {mean: 0, std: 1, correlation_length: 1}\n  - %s\n"
    for k, (old, new, cause) in enumerate(
        [
            ("noise_std", "noise_sd", r"line 10, obs_noise_sd: .*nearest name is -obs_noise_std"),
            ("0.1\n", "ten\n", r"line 10, obs_noise_std: .*ten"),
            ("0.1\n", "-1\n", r"line 10, obs_noise_std: .*positive"),
            ("data.csv", "date.csv", r"line 9, obs_file: .*No such file"),
            ("right]", "rite]", r"line 6, dirichlet_ids: .*\"rite\".*bottom, right, top, left"),
            ("  ids", "  id", r"line 5, dirichlet: It needs `ids`"),
            ("- diffusion", "- difusion", r"physics_difusion: .*choose from.* diffusion"),
            ("constants: 1", "constants: [1, 2]", r"line 4, physics_load_constants: .*takes 1 constants"),
            ("constants: 1", "constants: rain", r"line 4, physics_load_constants: There is no parameter \"rain\""),
            ("constants: 1", "constants: 1, face: top", r"line 4, physics_load_face: Nothing reads"),
            ("  - diffusion\n  - load", "  load", r"physics: .*start with a dash"),
            ("mean: 0,", "mean: sin(,", r"line 7, prior_mean: Cannot read the value"),
            ("mean: 0,", "mean: ln(x),", r"line 7, prior_mean: .* is not finite at"),
            (", correlation_length: 0.5", "", r"line 7, prior: The unknown m needs a prior"),
            ("  ids: [left, right]", "\tids: [left, right]", r"line 6: this is not YAML"),
            ("0.1\n", "0.1\n  file: other.csv\n", r"line 11: obs_file is set twice"),
            ("  file: data.csv\n", "", r"unknowns but no data"),
            ("obs:\n", "log_view:\nobs:\n", r"line 8, log_view: .*command line"),
            ("obs:\n", "problem_version: 2\nobs:\n", r"line 8, problem_version: This Fathom reads version 1"),
            (
                "obs:\n",
                listed % "r: {kind: scalar, std: 1}" + "obs:\n",
                r"line 10, parameters_r: The PDE does not read",
            ),
            ("obs:\n", listed % "r: {kind: number}" + "obs:\n", r"line 10, parameters_r_kind: The kind is"),
            ("obs:\n", listed % "r: {zones: clay}" + "obs:\n", r"line 10, parameters_r_zones: .*\"clay\""),
            ("obs:\n", listed % "r: {zone_map: x}" + "obs:\n", r"line 10, parameters_r_zone_map: .*whole"),
            ("obs:\n", "predict_flux: roof\nobs:\n", r"line 8, predict_flux: .*\"roof\""),
            ("obs:\n", "mesh_map: [x]\nobs:\n", r"line 8, mesh_map: .*1 values for the 2"),
        ]
    ):
        assert old in GOOD
        refuses(r"fathom: problem\.yaml.*" + cause, GOOD.replace(old, new, 1), ranks=1 + (k % 3 == 0))
    refuses(r"On the command line, -laplace_rnak: .*-laplace_rank", GOOD, "-laplace_rnak", "3", ranks=2)
    refuses(r"Cannot read the problem file absent\.yaml: No such file", Path("absent.yaml"), ranks=2)


def test_help():
    code, text = launch(1, ["-help"], program="bin/fathom")
    assert not code and "-predict_file" in text and len(text.splitlines()) < 30
    assert launch(1, [], program="bin/fathom")[0]
    code, text = start(FORWARD, ["-help", "all"], 1)
    assert not code and "-prior_correlation_length" in text and not Path("problem_forward").exists()


def test_saved_forms():
    """Windows' line ends and encodings, and names that CSV or a spreadsheet could take for something else."""
    names = ["Brünnen 1", '=SUM(1,2)"', "7"]
    wells = "Source;X;Y;Rate\r\n" + "".join(
        '"{}";0,5;0,5;{},5\r\n'.format(name.replace('"', '""'), k) for k, name in enumerate(names)
    )
    Path("wells.csv").write_text(wells, encoding="utf-16", newline="")
    Path("asked.csv").write_text(wells, encoding="utf-8-sig", newline="")
    text = FORWARD + "source_file: wells.csv\npredict_file: asked.csv\npredict_flux: left"
    Path("saved.yaml").write_text(text.replace("\n", "\r\n"), encoding="utf-16", newline="")
    run(Path("saved.yaml"))
    all_close(column("out/integrals.csv", "predicted"), [0.5, 1.5, 2.5], 1e-9)
    first = rows("out/predictions.csv")
    assert [row["source"] for row in first] == [names[0], "'" + names[1], names[2]]
    Path("out/predictions.csv").rename("asked.csv")
    run(Path("saved.yaml"))
    assert rows("out/predictions.csv") == first
    write_table("asked.csv", "source,x,y", [("8", 0.5, 0.5)])
    refuses(r"predict_file: .*line 2: there is no source \"8\" among Brünnen 1", text, ranks=2)
    write_table("asked.csv", "x,y", [(0.5, 0.5)])
    refuses(r"predict_file: .*source", text)
    write_table("wells.csv", "source,x,y,rate", [("A", 5, 0.5, 1)])
    refuses(r"source_file: Cannot use .*wells.csv: Point 0 .* outside the mesh", text, ranks=2)


def test_results_are_kept():
    write_table("data.csv", "x,y,value", [(1, 0.5, 0.4)])
    assert not start(GOOD, [], 1)[0] and not start(GOOD, ["-forward"], 1)[0]
    assert Path("problem_output/history.csv").exists() and Path("problem_forward/state.vtu").exists()
    record = Path("problem_output/options.yaml")
    refuses("is an input of this run", record, "-output_dir", "problem_output")
    record.write_text(record.read_text() + "laplace: true\n")
    refuses("has been changed", GOOD)


def write_tiff(path, width, height, values):
    """A GeoTIFF of floats by the specification, with pixels of 0.5 whose corner is at (-0.5, 1.5)."""
    extra = struct.pack("<9d", 0.5, 0.5, 0, 0, 0, 0, -0.5, 1.5, 0)
    pixels = struct.pack(f"<{len(values)}f", *values)
    tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 32), (259, 3, 1, 1), (262, 3, 1, 1), (273, 4, 1, 80)]
    tags += [(277, 3, 1, 1), (278, 4, 1, height), (279, 4, 1, len(pixels)), (339, 3, 1, 3)]
    tags += [(33550, 12, 3, 8), (33922, 12, 6, 32)]
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    Path(path).write_bytes(b"II*\0" + struct.pack("<I", 80 + len(pixels)) + extra + pixels + directory)


def test_rasters():
    """Between the centres of its pixels a raster is bilinear, so it gives a plane back."""
    require("gdal")
    lines = [[2 * (-0.25 + i / 2) + 4 * (1.25 - j / 2) for i in range(6)] for j in range(4)]
    header = "ncols 6\nnrows 4\nxllcorner -0.5\nyllcorner -0.5\ncellsize 0.5\nNODATA_value -9999\n"
    plain = header + "".join(" ".join(map(str, line)) + "\n" for line in lines)
    write_tiff("a plane.tif", 6, 4, sum(lines, []))
    forms = {
        "plain.asc": plain,
        "WINDOWS.ASC": plain.upper().replace("\n", "\r\n"),
        "centres.txt": plain.replace("corner -0.5", "center -0.25").replace(" ", "\t"),
        "commas.asc": plain.replace(".", ","),
    }
    for name, text in forms.items():
        Path(name).write_text(text, newline="")
    for k, name in enumerate(["a plane.tif", *forms]):
        run(FORWARD + f'prior_mean: 1 - "{name}" / 2\n', ranks=1 + k % 2)
        grid = read_vtu("out/parameter.vtu")
        all_close([value for (value,) in grid["value"]], [1 - x - 2 * y for x, y, _ in grid["Points"]], 0, 1e-6)
    for text, cause in (
        (plain.replace("xllcorner -0.5", "xllcorner 500000"), "has no value at"),
        (header + "-9999 " * 24, "has no value at"),
        (plain[: len(plain) - 30], "Cannot read"),
        (plain.replace("4.5", "four", 1), "Cannot read"),
        ("x,y,value\n", "Cannot read"),
    ):
        Path("bad.asc").write_text(text)
        refuses(r"prior_mean: .*" + cause, FORWARD + "prior_mean: bad.asc\n", ranks=2)


if __name__ == "__main__":
    workflow.main(globals())
