"""workflow.py CASE BUILD: runs the subsurface tutorial as its users do, and reads what it writes."""

import array
import base64
import csv
import importlib.util
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
TUTORIALS = HERE.parents[1] / "tutorials"
SQUARE = ["-dm_plex_box_faces", "4,4", "-dm_refine_hierarchy", "1"]
SQUARE_DATA = [*SQUARE, "-obs_file", TUTORIALS / "data/square_obs.csv"]
SKIPPED = 77
BUILD = Path()


def require(*features):
    if not set(features) <= set(os.environ["FEATURES"].split()):
        sys.exit(SKIPPED)


def command(ranks, options, program="tutorials/subsurface", wrapper=()):
    # Waiting ranks sleep, in case there are more of them than cores.
    polite = ["env", f"LD_PRELOAD={BUILD}/tests/libfathom_yield.so"] if ranks > 2 else []
    words = [*shlex.split(os.environ["MPIEXEC"]), "-n", ranks, *polite, *wrapper, BUILD / program, *options]
    return [str(word) for word in words]


def launch(ranks, options, **keywords):
    done = subprocess.run(command(ranks, options, **keywords), stdin=subprocess.DEVNULL, capture_output=True)
    text = (done.stdout + done.stderr).decode(errors="replace")
    print(f"$ {shlex.join(done.args)!a}\n{text[:4000]}", flush=True)
    return done.returncode, text


def strict_json(path):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(Path(path).read_text(encoding="utf-8"), parse_constant=refuse)


def solve(ranks, *options, status=0):
    """Return the summary, with what was printed under "text"."""
    Path("summary.json").unlink(missing_ok=True)
    if status:  # a run that fails would keep them
        shutil.rmtree("out", ignore_errors=True)
    code, text = launch(ranks, ["-summary_file", "summary.json", "-output_dir", "out", *options])
    summary = strict_json("summary.json")
    assert bool(code) == bool(status) and summary["converged"] == (not status)
    assert not re.search(r"\] *\d+ bytes", text), "memory has leaked"
    return summary | {"text": text}


def refuses(cause, *options, ranks=1):
    code, text = launch(ranks, options)
    assert code and re.search(cause, text), cause
    assert not re.search(r"^step +cost", text, re.MULTILINE), "the solve began"


def close(value, expected, rtol, atol=0):
    assert abs(value - expected) <= rtol * abs(expected) + atol, f"{value} is not {expected}"


def table(path):
    with open(path, newline="") as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def read_vtu(path):
    """Return the arrays by name, as lists of tuples."""
    arrays = {}
    for node in ElementTree.parse(path).iter("DataArray"):
        raw = base64.b64decode(node.text.strip(), validate=True)
        assert int.from_bytes(raw[:8], sys.byteorder) == len(raw) - 8
        values = array.array({"Float64": "d", "Int32": "i", "UInt8": "B"}[node.get("type")], raw[8:])
        width = int(node.get("NumberOfComponents", 1))
        arrays[node.get("Name")] = [tuple(values[i : i + width]) for i in range(0, len(values), width)]
    return arrays


def nodal(path, name):
    grid = read_vtu(path)
    return {tuple(round(c, 9) for c in x): value[0] for x, value in zip(grid["Points"], grid[name], strict=True)}


def same_fields(first, second, names, atol):
    for name in names:
        a, b = (nodal(f"{directory}/parameter.vtu", name) for directory in (first, second))
        assert a.keys() == b.keys()
        for x in a:
            close(a[x], b[x], 0, atol)


def write_l_shape(path, n=6):
    """Triangles on the unit square less its upper right quarter; the bottom has the tag 1, and the top 2."""
    vertex = {(i, j): 0 for j in range(n + 1) for i in range(n + 1) if min(i, j) <= n // 2}
    vertex = {key: k + 1 for k, key in enumerate(vertex)}
    elements = [(1, 1, (i, 0), (i + 1, 0)) for i in range(n)] + [(1, 2, (i, n), (i + 1, n)) for i in range(n // 2)]
    for i, j in vertex:
        if (i + 1, j + 1) in vertex:
            elements += [(2, 9, (i, j), (i + 1, j), (i + 1, j + 1)), (2, 9, (i, j), (i + 1, j + 1), (i, j + 1))]
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", str(len(vertex))]
    lines += [f"{k} {i / n} {j / n} 0" for (i, j), k in vertex.items()]
    lines += ["$EndNodes", "$Elements", str(len(elements))]
    for k, (kind, tag, *corners) in enumerate(elements):
        lines.append(f"{k + 1} {kind} 2 {tag} {tag} " + " ".join(str(vertex[c]) for c in corners))
    Path(path).write_text("\n".join([*lines, "$EndElements", ""]))
    return ["-dm_plex_filename", path, "-dirichlet_ids", "1,2"]


def reference(name, ranks, extra="", laplace=""):
    """Compare with hIPPYlibx's values."""
    case = strict_json(HERE / f"data/{name}.json")
    options = [TUTORIALS / "data" / w if w.endswith((".csv", ".msh")) else w for w in case["options"].split()]
    options += ["-probe", ",".join(map(str, case["probe"])), *extra.split(), *laplace.split()]
    got = solve(ranks, *options)
    # The cost is stationary at the MAP point; its parts and the point itself are less well determined.
    tight, loose = case["cost_rtol"], 1e-3
    for key, value in case["expected"].items():
        close(
            got[key], value, {"cost": tight, "initial_cost": tight, "initial_gradient_norm": 10 * tight}.get(key, loose)
        )
    assert got["gradient_norm"] <= 1e-6 * got["initial_gradient_norm"]
    exact = case["laplace"]
    close(got["map_at_probe"], exact["map_at_probe"], 0, 2 * loose)
    if laplace:
        for value, expected in zip(got["eigenvalues"][:20], exact["eigenvalues"], strict=True):
            close(value, expected, 2 * loose)
        for key in ("trace", "variance_at_probe"):
            close(got[f"prior_{key}"], exact[f"prior_{key}"], 0.05)
            # The reference is not truncated, and the summary says how much that matters.
            error = math.sqrt(got[f"posterior_{key}"] / exact[f"posterior_{key}"]) - 1
            close(error, 0, 0, 0.02 if laplace == "-laplace" else abs(got["std_truncation_error"]) + 0.005)
    return got


def test_cube8():
    reference("cube8", 2, laplace="-laplace")
    reference("cube8", 3)


def test_square32():
    reference("square32", 1, laplace="-laplace")
    reference("square32", 2, "-dm_distribute_overlap 1", laplace="-laplace_rank 120")


def test_cube_tet():
    reference("cube_tet", 1, laplace="-laplace_rank 120")
    got = reference("cube_tet", 2, "-dm_distribute_overlap 1")
    assert got["state_mat_type"] == ("mpiaij" if "host" in os.environ["FEATURES"].split() else "element")


def test_cube_tet_unassembled():
    got = reference("cube_tet", 2, "-state_dm_mat_type element", laplace="-laplace_rank 120")
    assert got["state_mat_type"] == "element"


def with_types(name, matrix, preconditioner):
    got = reference(name, 2, f"-state_dm_mat_type {matrix} -state_pc_type {preconditioner}")
    assert got["state_mat_type"] == f"mpi{matrix}" and got["state_pc_type"] == preconditioner


def test_hypre():
    require("hypre")
    with_types("square32", "aij", "hypre")


def test_amgsingle():
    require("amgsingle")
    with_types("square32", "aij", "amgsingle")


def test_aijkokkos():
    require("kokkos_kernels")
    with_types("square32", "aijkokkos", "pmg")


def test_bad_input():
    Path("word.csv").write_text("x,y,value\n0.5,0.5,1\n0.5,0.25,high\n")
    Path("outside.csv").write_text("x,y,value\n0.5,0.5,1\n1.5,0.25,1\n")
    refuses("absent.csv.*No such file", *SQUARE, "-obs_file", "absent.csv", ranks=2)
    refuses("word.csv.*3.*high", *SQUARE, "-obs_file", "word.csv", ranks=2)
    refuses(r"1\.5, 0\.25.*outside", *SQUARE, "-obs_file", "outside.csv", ranks=2)
    refuses('value 7 in the label "Face Sets"', *SQUARE, "-dirichlet_ids", "1,7", ranks=2)
    refuses("sigma.*positive", *SQUARE, "-obs_noise_std", "0")
    refuses("gamma.*positive|positive.*gamma", *SQUARE, "-prior_gamma", "-1")
    refuses("delta.*positive|positive.*delta", *SQUARE, "-prior_delta", "0")
    refuses(r"2, 0\.5.*outside", *SQUARE, "-probe", "2,0.5")
    refuses("-probe has 3 coordinates", *SQUARE, "-probe", "0.5,0.5,0.5")
    refuses("-summary_file needs a path", *SQUARE, "-summary_file")
    refuses("-synthetic_points must be", *SQUARE, "-synthetic_points", "0")


def test_unwritable_paths():
    solve(1, *SQUARE)
    Path("taken/state.vtu").mkdir(parents=True)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    good = [*SQUARE, "-summary_file", "summary.json", "-output_dir", "out"]
    refuses('Cannot write "absent/s.json": No such', *good, "-summary_file", "absent/s.json", ranks=2)
    refuses('Cannot write "out": Is a directory', *good, "-summary_file", "out")
    refuses('"summary.json/out": Not a directory', *good, "-output_dir", "summary.json/out")
    refuses('"taken/state.vtu": Is a directory', *good, "-output_dir", "taken")
    cause = 'Cannot write "absent/c.h5"' if "hdf5" in os.environ["FEATURES"] else "needs HDF5"
    refuses(cause, *good, "-checkpoint_file", "absent/c.h5")
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_options():
    code, text = launch(1, [])
    summary = strict_json("subsurface_output/summary.json")
    assert code == 0 and summary["converged"] and "Wrote subsurface_output/parameter.vtu" in text
    assert len(re.findall(r"^ +\d+ +\d\.\d+e", text, re.MULTILINE)) == summary["newton_iterations"] + 1
    assert 0.5 < math.sqrt(2 * summary["misfit"] / summary["observations"]) < 1.2


def test_not_converged():
    got = solve(2, *SQUARE_DATA, "-tao_max_it", "2", status=1)
    assert got["reason"] == "DIVERGED_MAXITS" and got["newton_iterations"] == 2
    assert re.search("NOT CONVERGED.*-tao_max_it", got["text"])
    # exp(m) overflows, and the name tests the quoting.
    name = 'a "b" \\ <%s>\té'
    got = solve(1, *SQUARE_DATA, "-prior_mean", "1000", "-laplace_rank", "3", "-output_dir", name, status=1)
    assert got["reason"] == "DIVERGED_NAN" and got["cost"] is None and got["output_dir"] == name


def test_synthetic_data():
    mesh = write_l_shape("l.msh")
    options = [*mesh, "-synthetic_points", "400", "-laplace_rank", "12", "-malloc_dump"]
    one, two = (solve(ranks, *options, "-output_dir", ranks) for ranks in (1, 2))
    close(two["cost"], one["cost"], 1e-7)
    same_fields(1, 2, ["truth"], 1e-7)
    same_fields(1, 2, ["map", "sample_2"], 1e-2)
    rows = table("1/observations.csv")
    for row, other in zip(rows, table("2/observations.csv"), strict=True):
        assert (row["x"], row["y"]) == (other["x"], other["y"]) and min(row["x"], row["y"]) <= 0.5
        close(row["value"], other["value"], 0, 1e-7)
    close(sum(row["x"] > 0.5 for row in rows), 400 / 3, 0.25)
    close(sum((row["value"] - row["predicted"]) ** 2 for row in rows) / 2e-4, one["misfit"], 1e-8)
    close(2 * one["misfit"], 400, 0.25)
    # The table is an observation file, and another seed gives other data.
    again = solve(2, *mesh, "-obs_file", "1/observations.csv")
    close(again["cost"], one["cost"], 1e-8)
    assert "truth" not in read_vtu("out/parameter.vtu")
    solve(1, *mesh, "-obs_file", "1/observations.csv", "-synthetic_replace", "-study_seed", "2")
    for row, other in zip(rows, table("out/observations.csv"), strict=True):
        assert row["x"] == other["x"] and row["value"] != other["value"]


def test_output():
    options = [*SQUARE_DATA, "-laplace_rank", "30", "-probe", "0.5,0.5", "-prior_estimator_exact"]
    got = solve(2, *options, "-output_eigenvectors", "2", "-output_samples", "1")
    assert sorted(got["files"]) == sorted(os.listdir("out"))
    names = list(read_vtu("out/parameter.vtu"))[4:]
    assert names == ["map", "prior_std", "posterior_std", "eigenvector_1", "eigenvector_2", "sample_1"]
    close(nodal("out/parameter.vtu", "map")[0.5, 0.5, 0], got["map_at_probe"], 1e-12)
    for key in ("prior", "posterior"):
        close(nodal("out/parameter.vtu", f"{key}_std")[0.5, 0.5, 0] ** 2, got[f"{key}_variance_at_probe"], 1e-5)
    state = nodal("out/state.vtu", "state")
    assert len(state) == 17**2 and all(abs(u - y) < 1e-14 for (_, y, _), u in state.items() if y in (0, 1))
    assert [row["eigenvalue"] for row in table("out/spectrum.csv")] == got["eigenvalues"]
    history = table("out/history.csv")
    assert [row["step"] for row in history] == list(range(got["newton_iterations"] + 1))
    assert (history[0]["cost"], history[-1]["cost"]) == (got["initial_cost"], got["cost"])
    cloud = read_vtu("out/observations.vtu")
    given = [((row["x"], row["y"], 0), (row["value"],)) for row in table(SQUARE_DATA[-1])]
    assert list(zip(cloud["Points"], cloud["value"], strict=True)) == given
    # Two groups of one rank print and write what one group of two does.
    groups = solve(2, *options, "-ensemble_groups", "2", "-output_dir", "groups")
    assert groups["text"].count("Converged after") == 1
    same_fields("out", "groups", ["map", "posterior_std", "sample_1"], 2e-3)


def test_vtu():
    orders = strict_json(HERE / "data/vtk_orders.json")["steps"]
    cube = ["-dm_plex_dim", "3", "-turned", "2"]
    tetrahedra = ["-dm_plex_filename", TUTORIALS / "data/cube_tet.msh"]
    for mesh, degree, ranks in [
        (cube, 2, 1),
        (cube, 3, 1),
        (["-turned", "3"], 4, 2),
        (["-dm_plex_box_faces", "1,1"], 1, 3),
        (write_l_shape("l.msh")[:2], 4, 1),
        (tetrahedra, 2, 2),
        (tetrahedra, 4, 1),
    ]:
        assert launch(ranks, [*mesh, "-degree", degree], program="tests/test_vtu")[0] == 0
        grid = read_vtu("field.vtu")
        points = grid["Points"]
        assert grid['<a href="&">\té\ufffd\ufffd'] == grid["u"]
        assert ranks > 1 or len(points) == len(nodal("field.vtu", "u")), "cells do not share their points"
        for (x, y, z), u in zip(points, grid["u"], strict=True):
            for c in (0, 1):
                close(u[c], (1 + c + x + 2 * y + 3 * z) ** degree, 1e-11)
        # The cells are affine, so each point lies at its steps along the edges from the first corner.
        steps = [[int(digit) for digit in word] for word in orders[f"{grid['types'][0][0]}:{degree}"].split()]
        ends = [steps.index([degree * (d == axis) for d in range(len(steps[0]))]) for axis in range(len(steps[0]))]
        for (end,) in grid["offsets"][:: 1 + len(grid["offsets"]) // 30]:
            cell = [points[i] for (i,) in grid["connectivity"][end - len(steps) : end]]
            for x, step in zip(cell, steps, strict=True):
                for d in range(3):
                    along = sum(s * (cell[k][d] - cell[0][d]) for s, k in zip(step, ends, strict=True))
                    close(x[d], cell[0][d] + along / degree, 0, 1e-12)


def same_solve(got, whole, history):
    for key in ("cost", "initial_cost", "initial_gradient_norm"):
        close(got[key], whole[key], 1e-8)
    assert got["newton_iterations"] == whole["newton_iterations"]
    close(got["hessian_applications"], whole["hessian_applications"], 0.05)
    for row, expected in zip(table("out/history.csv"), history, strict=True):
        assert row["step"] == expected["step"]
        close(row["cost"], expected["cost"], 1e-3)


def warns(run):
    """Under the memory guard, a PETSc without Kokkos rightly warns of its vectors on the host."""
    return re.search("Warning(?!: the kernels run on a device)", run["text"])


def test_resume():
    require("hdf5")
    for ranks, method in ((1, ["-tao_rsncg_globalization", "trust_region"]), (3, [])):
        whole = solve(1, *SQUARE_DATA, *method, "-output_dir", "whole", "-laplace_rank", "8")
        solve(2, *SQUARE_DATA, *method, "-tao_max_it", "3", "-checkpoint_file", "c.h5", status=1)
        got = solve(ranks, *SQUARE_DATA, *method, "-resume_file", "c.h5", "-checkpoint_file", "c.h5", "-malloc_dump")
        assert "Resuming after step 3" in got["text"] and not warns(got)
        same_solve(got, whole, table("whole/history.csv"))
        same_fields("out", "whole", ["map"], 1e-4)
    # Another optimizer keeps the step numbers too.
    lmvm = solve(
        1,
        *SQUARE_DATA,
        "-resume_file",
        HERE / "data/checkpoint_v1.h5",
        "-tao_type",
        "lmvm",
        "-tao_max_it",
        "5",
        status=1,
    )
    assert lmvm["newton_iterations"] == 5 and [row["step"] for row in table("out/history.csv")] == list(range(6))
    later = solve(1, *SQUARE_DATA, "-resume_file", "c.h5", "-laplace_rank", "8")
    assert later["hessian_applications"] == got["hessian_applications"]
    close(later["eigenvalues"][2], whole["eigenvalues"][2], 1e-4)
    other = solve(1, *SQUARE_DATA, "-resume_file", "c.h5", "-obs_noise_std", "0.02")
    assert "only a first guess" in other["text"]
    close(other["initial_cost"], whole["initial_cost"] / 4, 1e-8)


def test_format_1():
    """The file was written after step 3 on two ranks. Every later version must read it."""
    require("hdf5")
    whole = solve(1, *SQUARE_DATA, "-output_dir", "whole")
    got = solve(1, *SQUARE_DATA, "-resume_file", HERE / "data/checkpoint_v1.h5")
    assert "Resuming after step 3" in got["text"] and not warns(got)
    close(got["cost"], whole["cost"], 1e-8)


def test_bad_checkpoints():
    require("hdf5")
    good = (HERE / "data/checkpoint_v1.h5").read_bytes()
    Path("good.h5").write_bytes(good)
    Path("short.h5").write_bytes(good[:-1])
    resume = [*SQUARE, "-checkpoint_file", "good.h5", "-resume_file"]
    refuses('absent.h5": No such file', *resume, "absent.h5")
    refuses('short.h5": it is truncated', *resume, "short.h5", ranks=2)
    refuses("not an HDF5 file", *resume, SQUARE_DATA[-1])
    refuses('h5" has the format version 999', *resume, HERE / "data/format_999.h5")
    refuses('good.h5" is from another mesh', *resume, "good.h5", "-dm_refine_hierarchy", "2")
    refuses('good.h5" is from another mesh', *resume, "good.h5", "-dm_plex_box_upper", "1,1.001", ranks=2)
    refuses("another space: degree 1, not 2", *resume, "good.h5", "-parameter_petscspace_degree", "2")
    refuses("of the state: degree 2, not 3", *resume, "good.h5", "-state_petscspace_degree", "3")
    assert Path("good.h5").read_bytes() == good


def test_kill_during_write():
    require("hdf5")
    shutil.copy(HERE / "data/checkpoint_v1.h5", "c.h5")
    options = [*SQUARE_DATA, "-resume_file", "c.h5", "-checkpoint_file", "c.h5", "-output_dir", "none"]
    wrapper = ["sh", "-c", 'echo $$ >pid && exec "$@"', "sh"]
    partial = Path("c.h5.partial")
    # Stop the rank whenever it is seen writing, and kill it if it was caught in the act.
    for _ in range(50):
        shutil.copy(HERE / "data/checkpoint_v1.h5", "c.h5")
        with subprocess.Popen(command(1, options, wrapper=wrapper), stdin=subprocess.DEVNULL) as process:
            while process.poll() is None:
                try:
                    if partial.stat().st_size > 1:
                        pid = int(Path("pid").read_text())
                        os.kill(pid, signal.SIGSTOP)
                        time.sleep(0.02)
                        os.kill(pid, signal.SIGKILL if partial.exists() else signal.SIGCONT)
                        process.wait()
                except (FileNotFoundError, ProcessLookupError):
                    time.sleep(1e-4)
        if partial.exists():
            break
    assert partial.exists() and process.returncode
    got = solve(2, *options)
    assert "Resuming after step" in got["text"] and not warns(got) and not partial.exists()


def test_placement():
    """Nothing runs on the host unannounced."""
    features = os.environ["FEATURES"].split()
    options = [*SQUARE_DATA, "-dm_refine_hierarchy", "3", "-tao_max_it", "2", "-fathom_memory_guard", "0"]
    options += ["-tao_rsncg_relaxation", "0.01"]  # so that two steps hardly depend on the preconditioner
    cost = solve(1, *options, status=1)["cost"]
    if "device" not in features:
        refuses("built with a Kokkos for the host", *options, "-study_require_device")

    kernels_only = [*options, "-dm_vec_type", "standard", "-dm_mat_type", "element", "-fathom_memory_separate"]
    summary = solve(1, *kernels_only, "-state_pmg_coarse_pc_type", "lu", status=1)
    close(summary["cost"], cost, 1e-3)
    assert re.search(r"Warning: .* run on the host: parameter vectors", summary["text"])
    assert re.search(r"state preconditioner +pmg, 1 smoothed level +device\n +lu +host\n", summary["text"])
    assembled = [*kernels_only, "-dm_mat_type", "aij", "-study_require_device"]
    refuses(r"would run on the host: .*Jacobian \(seqaij\)", *assembled)

    for ranks, name in enumerate(["gpu.opts", "gpus.opts"] if "kokkos_kernels" in features else [], 1):
        settings = ["-options_file", TUTORIALS / name, "-study_require_device", int("device" in features)]
        larger = [*options, "-dm_refine_hierarchy", "5", "-tao_max_it", "1"]
        summary = solve(ranks, *settings, *larger, "-study_view", status=1)
        assert not re.search(r"(vectors|matrices|Jacobian|blocks|preconditioner) .* host\n", summary["text"])
        assert ranks == 1 or re.search(r"gmg, 2 smoothed levels +host\n", summary["text"])


def test_truncation():
    options = [*SQUARE_DATA, "-probe", "0.5,0.5"]
    whole = solve(1, *options, "-laplace_rank", "81", "-output_dir", "whole")
    expected = nodal("whole/parameter.vtu", "posterior_std")

    def worst():
        return max((std / expected[x] - 1 for x, std in nodal("out/parameter.vtu", "posterior_std").items()), key=abs)

    for ranks, chosen in ((1, "-laplace_threshold 0"), (2, "-laplace -ensemble_groups 2")):
        got = solve(ranks, *options, *chosen.split())
        assert got["laplace_reason"] == "CONVERGED" and min(got["eigenvalues"]) < 0 and abs(worst()) < 0.02
    got = solve(1, *options, "-laplace_rank", "8")
    assert got["laplace_reason"] == "CONVERGED_TRUNCATED" and re.search(r"\d% too large", got["text"])
    close(got["next_eigenvalue"], whole["eigenvalues"][8], 1e-3)
    close(got["std_truncation_error"], worst(), 0.25)
    assert "eigenvalues" not in solve(1, *options, "-laplace_rank", "8", "-laplace", "0")


def test_report():
    if not importlib.util.find_spec("matplotlib"):
        sys.exit(SKIPPED)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(TUTORIALS.parent / "python/fathom"))
    import numpy as np
    from output.files import Files
    from output.grid import cut, read_grid
    from output.report import draw

    # A slice through turned, quadratic cells covers the cross-section once, and reproduces a linear field.
    for mesh in (["-dm_plex_dim", "3", "-turned", "2"], ["-dm_plex_filename", TUTORIALS / "data/cube_tet.msh"]):
        assert launch(2, [*mesh, "-degree", "2"], program="tests/test_vtu")[0] == 0
        grid = read_grid(Path("field.vtu").read_bytes())
        for level in (0, 0.3, 0.5, 1):
            corners = cut(grid, np.column_stack([grid.points, np.sqrt(grid.fields["u"][:, 0])]), 1, level)
            close(abs(np.linalg.det(corners[:, 1:, ::2] - corners[:, :1, ::2])).sum() / 2, 1, 1e-10)
            assert np.allclose(corners[..., 3], 1 + corners[..., 0] + 2 * level + 3 * corners[..., 2])

    def titles(directory):
        figure = draw(Files.load(Path(directory)))
        return {panel.get_title() for part in figure.subfigs for panel in part.axes}

    solve(1, "-dm_plex_dim", "3", "-dm_plex_box_faces", "3,3,3", "-laplace_rank", "5")
    assert {"Truth at z = 0.5", "Standard deviation at y = 0.5", "Convergence"} <= titles("out")
    error = strict_json("out/summary.json")["std_truncation_error"]
    spectrum = draw(Files.load(Path("out"))).subfigs[1].axes[0]
    assert error > 0.02 and f"{100 * error:.1f} % too large" in spectrum.texts[0].get_text()
    assert "the first that was cut off" in [line.get_label() for line in spectrum.lines]
    solve(2, *SQUARE_DATA, "-tao_max_it", "1", status=1)
    assert titles("out") - {""} == {"MAP point", "Convergence", "Fit to the data"}
    subprocess.run([sys.executable, TUTORIALS / "report.py", "out"], check=True)
    assert Path("out/report.png").read_bytes().startswith(b"\x89PNG")


def main(cases):
    global BUILD
    BUILD = Path(sys.argv[2]).resolve()
    folder = BUILD / "runs" / f"{Path(sys.argv[0]).stem}.{sys.argv[1]}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    cases[f"test_{sys.argv[1]}"]()


if __name__ == "__main__":
    main(globals())
