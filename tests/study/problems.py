"""problems.py CASE BUILD: runs the program on its tutorials, and on problems whose solutions are known."""

import csv
import importlib.util
import json
import math
import os
import re
import shutil
import sys
from pathlib import Path

import workflow
from workflow import HERE, TUTORIALS, close, launch, read_vtu, require, strict_json

PROBLEMS = TUTORIALS / "problems"
BOX = "dm_plex: {dim: 2, box_faces: [8, 4], box_upper: [2, 1]}\n"


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return [float(row[name]) for row in rows(path)]


def write_table(path, header, lines):
    Path(path).write_text(header + "\n" + "".join(",".join(map(str, line)) + "\n" for line in lines))


def start(problem, options, ranks):
    if isinstance(problem, str):
        Path("problem.yaml").write_text(problem, encoding="utf-8")
        problem = "problem.yaml"
    os.environ["FATHOM_CACHE"] = str(Path("cache").resolve())
    return launch(ranks, [problem, *options], program="bin/fathom")


def run(problem, *options, ranks=2):
    """Run a file or a text, and return the summary, with what was printed under "text"."""
    code, text = start(problem, ["-output_dir", "out", "-malloc_dump", *options], ranks)
    assert not code and not re.search(r"\] *\d+ bytes|nothing has read|options you set that were not used", text)
    return strict_json("out/summary.json") | {"text": text}


def all_close(values, expected, rtol, atol=0):
    for value, wanted in zip(values, expected, strict=True):
        close(value, wanted, rtol, atol)


def test_pumping_reference():
    """The values are those of an independent dense code."""
    case = json.loads((HERE / "data/pumping.json").read_text())
    options = [HERE / "data" / word if word.endswith(".csv") else word for word in case["options"].split()]
    for ranks in (1, 3):
        got = run(PROBLEMS / "pumping.yaml", *options, "-predict_file", HERE / "data" / case["asked"], ranks=ranks)
        for key, value in case["expected"].items():
            close(got[key], value, 1e-6 if "cost" in key else 1e-3)
        all_close(got["eigenvalues"][:5], case["posterior"]["eigenvalues"], 2e-3)
        close(got["log_evidence"], case["posterior"]["log_evidence"], 0, 0.05)
        for key, values in case["predictions"].items():
            all_close(column("out/predictions.csv", key), values, 1e-3 if key == "predicted" else 5e-3)


def test_bangerth():
    for k, case in enumerate(json.loads((HERE / "data/bangerth_vectors.json").read_text())):
        mean = ",".join(repr(math.log(theta)) for theta in case["theta"])
        run(PROBLEMS / "bangerth.yaml", "-forward", "-prior_mean", mean, ranks=1 + k % 2)
        all_close(column("out/observations.csv", "predicted"), case["z"], 1e-7)
    close(run(PROBLEMS / "bangerth.yaml")["cost"], 128.8629008373, 1e-9)
    assert [row["zone"] for row in rows("out/estimates.csv")] == [str(zone) for zone in range(64)]


def test_subsurface():
    """The C tutorial solves the same problem."""
    expected = workflow.solve(2, *workflow.SQUARE_DATA, "-obs_noise_std", "0.01")
    shutil.rmtree("out")
    got = run(PROBLEMS / "subsurface.yaml", "-dm_plex_dim", "2", *workflow.SQUARE_DATA, "-laplace", "0")
    close(got["cost"], expected["cost"], 1e-9)


def test_layered_earth():
    """Wenner arrays of spacing 4 over layers of 8, 4, 2 and 1, against images; and a pole in a half-space."""
    write_table("poles.csv", "source,x,y,z,rate", [("AB", -6, 1, 0, 1), ("AB", 6, 1, 0, -1), ("A", -1, 1, 0, 1)])
    distances = [(2, 0), (0, -2), (4, 0), (4, -4), (8, 0)]
    places = [("AB", -2, 1, 0, 2, 1, 0), *(("A", -1 + x, 1 + y, 0, "", "", "") for x, y in distances)]
    write_table("places.csv", "source,x,y,z,x_ref,y_ref,z_ref", places)
    text = re.sub(r"obs_file:.*|      truth:.*", "", (PROBLEMS / "resistivity.yaml").read_text())
    options = ["-forward", "-source_file", "poles.csv", "-predict_file", "places.csv"]
    run(text, *options)
    expected = [100 / (2 * math.pi * r) for r in (4, *(math.hypot(*d) for d in distances))]
    all_close(column("out/predictions.csv", "predicted"), expected, 0.01)
    for thickness, apparent in ((8, 94.407), (4, 73.390), (2, 33.867), (1, 12.860)):
        run(text, *options, "-prior_mean", f"z > -{thickness} ? ln(1/100) : ln(1/10)")
        close(2 * math.pi * 4 * column("out/predictions.csv", "predicted")[0], apparent, 0.01)


def test_buried_block():
    require("suitesparse", "host")  # it takes minutes otherwise
    summary = run(PROBLEMS / "resistivity.yaml")
    assert summary["observations"] == 708 and summary["fits_data"]
    grid = read_vtu("out/parameter.vtu")
    cells = [
        (math.exp(-truth) - 1e-9 < 10, -value)
        for (x, y, z), (value,), (truth,) in zip(grid["Points"], grid["map"], grid["truth"], strict=True)
        if abs(x) < 8 and abs(y) < 4 and z > -4
    ]
    for inside, low, high in ((True, 7, 25), (False, 85, 115)):
        values = [value for block, value in cells if block == inside]
        assert low < math.exp(sum(values) / len(values)) < high


def test_valley():
    """The data were made with these values. All recharge that the wells leave reaches the river."""
    require("gdal")
    summary = run(PROBLEMS / "valley.yaml", "-predict_integral", "gravel+sand+till,all")
    assert summary["fits_data"] and summary["parameters"] == {"logK": "zones", "logB": "field", "recharge": "scalar"}
    estimates = rows("out/estimates.csv")
    assert [row["zone"] for row in estimates] == ["gravel", "sand", "till", ""]
    for row, truth in zip(estimates, (math.log(60), math.log(15), math.log(2), 7e-4), strict=True):
        close(float(row["map"]), truth, 0, 3 * float(row["posterior_std"]))
    grid = read_vtu("out/parameter.vtu")
    corners = [grid["Points"][k] for (k,) in grid["connectivity"]]
    triangles = [corners[k : k + 3] for k in range(0, len(corners), 3)]
    area = sum((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]) for a, b, c in triangles) / 2
    joined, whole, flux = rows("out/integrals.csv")
    close(float(joined["predicted"]), float(whole["predicted"]), 1e-12)
    close(float(flux["predicted"]), area * float(estimates[3]["map"]) - 1500, 1e-7)
    close(float(flux["prior_std"]), area * 2e-4, 1e-6)
    close(float(flux["posterior_std"]), area * float(estimates[3]["posterior_std"]), 5e-3)
    assert len(rows("out/observations_logB.csv")) == 8 and Path("out/parameter_logB.vtu").exists()
    Path("out").rename("first")
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    close(run(Path("../first/options.yaml"), ranks=1)["cost"], summary["cost"], 1e-7)


def fit_two_scalars(shapes, values, sigma):
    """Fits p + q shape, from priors N(3, 0.5^2) and N(0, 2^2). Gives the Hessian, the step and the cost."""
    a, b, c = len(values) / sigma**2 + 4, sum(shapes) / sigma**2, sum(s * s for s in shapes) / sigma**2 + 0.25
    r = sum(v - 3 for v in values) / sigma**2, sum(s * (v - 3) for s, v in zip(shapes, values, strict=True)) / sigma**2
    det = a * c - b * b
    step = (c * r[0] - b * r[1]) / det, (a * r[1] - b * r[0]) / det
    cost = (sum((v - 3) ** 2 for v in values) / sigma**2 - step[0] * r[0] - step[1] * r[1]) / 2
    return (a, b, c, det), step, cost


def test_linear_gaussian():
    """u = level + recharge x (2 - x) / 2 is linear in two scalars, so all has a closed form."""
    places, values, sigma = (0.05, 0.5, 1.1, 1.6), (3.1, 3.5, 3.4, 3.3), 0.1
    write_table("data.csv", "x,y,value", [(x, 0.3, v) for x, v in zip(places, values, strict=True)])
    write_table("asked.csv", "x,y", [(0.1, 0.7)])
    text = BOX + (
        "parameters: [level: {kind: scalar, mean: 3, std: 0.5}, recharge: {kind: scalar, mean: 0, std: 2}]\n"
        "physics: [diffusion: {parameters: 0}, load: {constants: recharge}]\n"
        "dirichlet: {ids: [left, right], value: level}\n"
        "obs: {file: data.csv, noise_std: 0.1}\nlaplace: true\n"
        "predict: {file: asked.csv, flux: [left, top], integral: all, boundary_integral: top}\n"
    )
    shapes = [x * (2 - x) / 2 for x in places]
    (a, b, c, det), step, cost = fit_two_scalars(shapes, values, sigma)
    gradients = [(1, 0), (0, 1), (1, 0.095), (2, 2 / 3), (2, 2 / 3), (0, 1), (0, 0)]
    for ranks, options in ((1, []), (3, []), (2, ["-ensemble_groups", "2"])):
        summary = run(text, *options, ranks=ranks)
        close(summary["log_evidence"], -cost - math.log(det) / 2 - 4 * math.log(sigma * math.sqrt(2 * math.pi)), 1e-6)
        found = rows("out/estimates.csv") + rows("out/predictions.csv") + rows("out/integrals.csv")
        for row, (g, h) in zip(found, gradients, strict=True):
            close(float(row.get("map") or row["predicted"]), g * (3 + step[0]) + h * step[1], 1e-5, 1e-9)
            close(float(row["posterior_std"]), math.sqrt((c * g * g - 2 * b * g * h + a * h * h) / det), 1e-4, 1e-9)
            close(float(row.get("prior_std", math.hypot(g / 2, 2 * h))), math.hypot(g / 2, 2 * h), 1e-6, 1e-9)


def test_forward():
    """Sets of loads and boundary values, known zones, and vectors, each with a polynomial solution."""
    write_table("asked.csv", "source,x,y", [(name, 0.6, 0.4) for name in ("tilt", "rain", "inflow")])
    text = BOX + (
        "physics:\n- diffusion: {parameters: ln(2)}\n- rain: {density: field_load, auxiliary: 6 * x, source: rain}\n"
        "- inflow: {density: load, constants: 3, faces: right, source: inflow}\n"
        "dirichlet: [left: 1, raised: {ids: left, value: 5, source: tilt}]\n"
        "state_degree: 3\npredict: {file: asked.csv, flux: [left, right]}\n"
    )
    for options in ([], ["-state_pc_type", "pmg"]):
        run(text, *options)
        all_close(column("out/predictions.csv", "predicted"), [5, 1 + 6 * 0.6 - 0.6**3 / 2, 1.9], 1e-9)
        fluxes = {(row["name"], row["source"]): float(row["predicted"]) for row in rows("out/integrals.csv")}
        for key, value in {("left", "rain"): 12, ("left", "inflow"): 3, ("right", "inflow"): -3}.items():
            close(fluxes.pop(key), value, 1e-8)
        all_close(fluxes.values(), [0] * 3, 0, 1e-8)
    all_close([value for (value,) in read_vtu("out/state.vtu")["state_tilt"]][:50], [5] * 50, 1e-9)

    zones = "parameters: [k: {zone_map: x > 0.5, value: [ln(1), ln(3)]}]\nphysics: diffusion\n"
    run(BOX + zones + "dirichlet: [left: 1, right: 0]\npredict_flux: right\n", ranks=3)
    all_close(column("out/integrals.csv", "predicted"), [1 / (0.5 + 1.5 / 3)], 1e-9)

    solid = "physics: [elasticity: {parameters: 0}, vector_load: {constants: [0.25, 0], faces: right}]\n"
    held = "dirichlet: [left: {components: 0}, bottom: {components: 1}]\npredict_flux: left\n"
    run(BOX + solid + held)
    close(column("out/integrals.csv", "predicted")[0], 0.25, 1e-8)


NONLINEAR = """#include <fathom/density.hpp>
#include "power.h"
using namespace fathom;

template <int dim>
struct Leaky : Density {
  static constexpr bool differentiable = true;
  static constexpr int nConstants = 2;

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].grad[d] = exp(m[0].value) * (1 + POWER * u[0].value * u[0].value) * u[0].grad[d];
    r[0].value = exp(point.constants[0] * point.constants[1]) * u[0].value * POWER;
  }
};
FATHOM_DENSITY(LeakyDensity, Leaky)
"""

EVERYTHING = """dm_plex: {dim: 2, box_faces: [4, 2], box_upper: [2, 1]}
dm_refine_hierarchy: 1
parameters:
  - smooth: {mean: 0.1 * x, std: 0.3 + 0.1 * y, correlation_length: 0.5 + x / 4, truth: 0.3 * y}
  - layer: {zone_map: y > 0.5, mean: [0, 0.5], std: [0.3, 0.2]}
  - rough: {kind: cells, mean: 0, std: 0.2, correlation_length: 0.5}
  - a: {kind: scalar, mean: 0.5, std: 0.2}
  - b: {kind: scalar, mean: 0.7, std: 0.2, scales: B}
  - level: {kind: scalar, mean: 0.3, std: 0.1}
physics:
  - %s
  - robin: {faces: top, parameters: layer, constants: level}
  - source: {parameters: rough}
dirichlet: [left: level, right: 0.1 * y]
source_file: wells.csv
synthetic_points: 40
obs_noise_std: 0.02
"""
LINEAR = "diffusion: {parameters: smooth + layer}\n  - load: {constants: a}"


def write_wells():
    write_table("wells.csv", "source,x,y,rate", [("A", 0.4, 0.3, 1), ("B", 1.3, 0.6, 0.7), ("B", 1.6, 0.2, -0.4)])


def test_factored_hessian():
    """With several sources and every kind of parameter, the factors give what the whole spectrum gives."""
    write_wells()
    text = (EVERYTHING % LINEAR).replace("left: level", "left: 0.3")
    expected = run(text, "-laplace_rank", "1000", "-probe", "0.7,0.4", ranks=1)
    deviations = column("out/estimates.csv", "posterior_std")
    got = run(text, "-laplace", "-laplace_factor", "-probe", "0.7,0.4", "-info", ":vec")
    assert got["laplace_method"] == "factorization" or "PETSc has no MUMPS" in got["text"]
    for key in ("posterior_trace", "kl_divergence", "log_evidence"):
        close(got[key], expected[key], 2e-3)
    all_close(column("out/estimates.csv", "posterior_std"), deviations, 2e-3)


def test_own_density():
    """A user's nonlinear density is compiled once, follows its headers, and has right derivatives in all it reads."""
    write_wells()
    os.mkdir("my physics")
    Path("my physics/leaky.cxx").write_text(NONLINEAR)
    Path("my physics/power.h").write_text("#define POWER 0.5\n")
    text = EVERYTHING % "own: {density: my physics/leaky.cxx, parameters: smooth + layer, constants: [a, b]}"
    first = run(text, "-model_check_derivatives")
    again = run(text, ranks=1)
    assert "derivatives pass" in first["text"] and "Compiling" in first["text"] and "Compiling" not in again["text"]
    close(again["cost"], first["cost"], 1e-6)
    Path("my physics/power.h").write_text("#define POWER oops\n")
    code, printed = start(text, [], 2)
    assert code and re.search(r"my physics/(leaky\.cxx[:(]14|power\.h[:(]1)\b", printed)
    assert re.search(r"problem\.yaml, line 11, physics_own_density: .* does not compile", printed)


def test_everything_at_once():
    require("hdf5")
    write_wells()
    text = EVERYTHING % LINEAR
    whole = run(text, "-model_check_derivatives", "-laplace", "-probe", "1,0.5", ranks=1)
    assert "derivatives pass" in whole["text"]
    deviations = column("out/estimates.csv", "posterior_std")
    stage = "-laplace_exact" if "scalapack" in os.environ["FEATURES"].split() else "-laplace"
    exact = run(text, stage, "-model_coarse_limit", "10", "-state_pc_type", "pmg", "-probe", "1,0.5")
    assert "coarse problem" in exact["text"]
    for key in ("cost", "log_evidence", "posterior_variance_at_probe", "map_at_probe"):
        close(exact[key], whole[key], 1e-6 if key == "cost" else 5e-3)
    all_close(column("out/estimates.csv", "posterior_std"), deviations, 5e-3)
    assert start(text, ["-tao_max_it", "2", "-checkpoint_file", "saved.h5"], 2)[0]
    resumed = run(text, "-resume_file", "saved.h5", ranks=3)
    assert "Resuming after step 2" in resumed["text"] and "have changed" not in resumed["text"]
    close(resumed["cost"], whole["cost"], 1e-6)


def test_bounds():
    """A scalar that is held by its bound gives the result of one that is known to be there."""
    write_table("data.csv", "x,y,value", [(0.3 * i, 0.15 * i, 0.4 + 0.1 * i) for i in range(1, 7)])
    text = BOX + (
        "parameters: [m: {std: 1, correlation_length: 1, %s}, rain: {kind: scalar, %s}]\n"
        "physics: [diffusion, load: {constants: rain}]\ndirichlet: left\nobs: {file: data.csv, noise_std: 0.01}\n"
    )
    fixed = run(text % ("mean: 0", "value: 0.25"))
    held = run(text % ("mean: 0", "mean: 1, std: 0.5, upper: 0.25"), "-laplace")
    close(held["cost"], fixed["cost"] + 1.5**2 / 2, 1e-6)
    assert held["active_bounds"] == 1 and held["log_evidence"] is None and "lie on their bounds" in held["text"]
    boxed = run(text % ("mean: 0, lower: -0.9 - 0.1 * y", "value: 0.25"))
    other = run(text % ("mean: 0, lower: -0.9 - 0.1 * y", "value: 0.25"), "-tao_type", "bnls", "-tao_max_it", "300")
    assert boxed["active_bounds"] > 3 and boxed["cost"] > fixed["cost"]
    close(boxed["cost"], other["cost"], 1e-4)
    grid = read_vtu("out/parameter.vtu")
    assert all(value >= -0.9 - 0.1 * x[1] - 1e-12 for x, (value,) in zip(grid["Points"], grid["map"], strict=True))


def test_total_variation():
    """From data on the parameter, a step keeps its shape, and each half moves by weight / (n / sigma^2) inwards."""
    centres = [((i + 0.5) / 4, (j + 0.5) / 4) for i in range(8) for j in range(4)]
    write_table("holes.csv", "x,y,value", [(x, y, int(x > 1)) for x, y in centres])
    write_table("data.csv", "x,y,value", [(1, 0.5, 0)])
    text = BOX + (
        "parameters: {kind: cells, type: tv, tv_weight: 160, tv_smoothing: 1e-4, "
        "obs: {file: holes.csv, noise_std: 0.1}}\n"
        "physics: diffusion\ndirichlet: left\nobs: {file: data.csv, noise_std: 1}\n"
    )
    for ranks in (1, 3):
        run(text, ranks=ranks)
        all_close(column("out/observations_m.csv", "predicted"), [0.1 + 0.8 * (x > 1) for x, _ in centres], 0, 2e-3)
    code, printed = start(text, ["-laplace"], 2)
    assert code and "Gaussian" in printed and "step " not in printed


def test_cells_on_paired_faces():
    """The differences between cells would leave out the pairs, so the prior would not be periodic."""
    write_table("data.csv", "x,y,value", [(0.5, 0.5, 0)])
    text = (
        "dm_plex: {dim: 2, shape: zbox, box_faces: [4, 4], box_bd: [periodic, none]}\n"
        "parameters: {kind: cells, std: 1, correlation_length: 0.5}\n"
        "physics: diffusion\ndirichlet: 1\nobs: {file: data.csv, noise_std: 1}\n"
    )
    code, printed = start(text, [], 2)
    assert code and "prior on cells cannot cross the paired faces" in printed, printed


def test_graded_prior():
    """The fine part of a graded mesh has the standard deviation that is asked for, though most of its area has not."""
    text = (
        "dm_plex: {dim: 2, box_faces: [24, 24], box_lower: [-12, -12], box_upper: [12, 12]}\n"
        "mesh_map: [x + sign(x) * 3^(abs(x) - 6), y + sign(y) * 3^(abs(y) - 6)]\nphysics: diffusion\ndirichlet: left\n"
        "parameters: {std: 2, correlation_length: 6}\nsynthetic_points: 1\nobs_noise_std: 1\n"
        "probe: [1, 1]\nlaplace: 1\n"
    )
    for ranks, kind in ((1, "field"), (3, "cells")):
        close(run(text, "-parameters_kind", kind, ranks=ranks)["prior_variance_at_probe"], 4, 0.3)


def test_from_another_mesh():
    """A run's field is the prior's mean of another, whose mesh differs."""
    text = "physics: diffusion\ndirichlet: left\nprior: {std: 1, correlation_length: 1}\nforward: true\n"
    run(BOX + text, "-prior_mean", "1 + 2 * x - y")
    Path("out").rename("earlier")
    run(BOX.replace("8, 4", "5, 7") + text + "prior_mean: earlier/parameter.vtu:value\n", ranks=3)
    grid = read_vtu("out/parameter.vtu")
    all_close([value for (value,) in grid["value"]], [1 + 2 * x - y for x, y, _ in grid["Points"]], 0, 1e-10)


def test_report():
    if not importlib.util.find_spec("matplotlib"):
        sys.exit(workflow.SKIPPED)
    require("gdal")
    for problem, options in (("valley", []), ("bangerth", ["-forward"])):
        run(PROBLEMS / f"{problem}.yaml", "-report", *options)
        assert Path("out/report.png").read_bytes().startswith(b"\x89PNG")


if __name__ == "__main__":
    workflow.main(globals())
