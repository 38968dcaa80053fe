"""coupled.py CASE BUILD: runs problems with several fields, slip, interior faces and parameters on faces."""

import json
import math
import shutil
import statistics
from pathlib import Path

import workflow
from mistakes import refuses
from problems import PROBLEMS, all_close, column, rows, run, start, write_table
from workflow import HERE, close, read_vtu, require

QUIET = ("-laplace", "0")
SLAB = """
dm_plex: {{dim: {dim}, box_faces: [{faces}], box_upper: [{upper}], box_bd: [{sides}]}}
physics:
  - glen: {{parameters: ln(1e-16), constants: [3, 1e-5]}}
  - vector_load: {{constants: [{gravity}]}}
"""


def predict(text, header, places, *options, ranks=2):
    write_table("places.csv", header, places)
    run(text, "-forward", "-predict_file", "places.csv", *options, ranks=ranks)
    return column("out/predictions.csv", "predicted")


def slab(length, faces, degrees):
    """A kilometre of ice that repeats, in axes that follow its slope."""
    flat, slope, weight = len(faces) - 1, math.radians(degrees), 910 * 9.81
    return SLAB.format(
        dim=len(faces),
        faces=",".join(map(str, faces)),
        upper=f"{length}," * flat + "1000",
        sides="periodic," * flat + "none",
        gravity=f"{weight * math.sin(slope)}," + "0," * (flat - 1) + str(-weight * math.cos(slope)),
    )


def top_speed(text, length, *across):
    places = [(length * k / 80, *across, 1000, "velocity", 0) for k in range(80)]
    return max(predict(text, "x,y," + "z," * len(across) + "field,component", places))


def sliding(friction):
    return (
        "  - friction: {faces: bottom, parameters: f}\nslip: bottom\n"
        f'parameters:\n  - f: {{faces: bottom, degree: 2, value: "ln(max(1, {friction}))"}}\n'
    )


# ISMIP-HOM: the medians of the full-Stokes models in Pattyn et al., The Cryosphere 2, 2008 (CC BY 3.0).
LENGTHS = (5000, 10000, 20000, 40000, 80000)


def test_ismip_b():
    for length, median in zip(LENGTHS, (11.69, 22.45, 46.41, 73.42, 94.81), strict=True):
        text = slab(length, (40, 8), 0.5) + f"mesh_bed: 500*sin(2*pi*x/{length})\ndirichlet: bottom\n"
        close(top_speed(text, length), median, 0.01)


def test_ismip_c():
    for length, median in zip(LENGTHS, (16.00, 16.41, 18.89, 28.91, 60.83), strict=True):
        text = slab(length, (10, 10, 2), 0.1) + sliding(f"1000 + 1000*sin(2*pi*x/{length})*sin(2*pi*y/{length})")
        close(top_speed(text, length, length / 4), median, 0.05)


def test_ismip_d():
    for length, median in zip(LENGTHS, (16.36, 16.90, 20.93, 40.95, 96.89), strict=True):
        text = slab(length, (40, 8), 0.1) + sliding(f"1000 + 1000*sin(2*pi*x/{length})")
        close(top_speed(text, length), median, 0.01)


def test_ice_reference():
    """The values are those of an independent dense code."""
    case = json.loads((HERE / "data/ice.json").read_text())
    for ranks in (1, 3):
        got = run(PROBLEMS / "ice.yaml", "-laplace_gauss_newton", ranks=ranks)
        for key, value in case["expected"].items():
            close(got[key], value, 1e-6 if "cost" in key else 1e-3)
        all_close(got["eigenvalues"][:5], case["posterior"]["eigenvalues"], 2e-3)
        close(got["log_evidence"], case["posterior"]["log_evidence"], 0, 0.05)
    assert {y for _, y, _ in read_vtu("out/parameter.vtu")["Points"]} == {0}
    assert {"state_velocity", "state_pressure"} <= set(read_vtu("out/state.vtu"))


def test_tutorials():
    """The data are from finer meshes, and the MAP points must come near the truth behind them."""
    require("host")  # they take minutes otherwise
    for name in ("glacier", "subsidence"):
        assert run(PROBLEMS / f"{name}.yaml", *QUIET)["fits_data"]
        grid = read_vtu("out/parameter.vtu")
        found, truth = ([value for (value,) in grid[key]] for key in ("map", "truth"))
        assert statistics.correlation(found, truth) > 0.7
    close(column("out/estimates.csv", "map")[0], math.log(6e7), 0, 0.06)


def test_tilted_slab():
    """In upright axes and SI units, a slab that slides down 20 degrees has the velocities of the textbook."""
    angle, height, rate, friction = math.radians(20), 100, 2.4e-24, 3e11
    c, s = math.cos(angle), math.sin(angle)
    drag = 910 * 9.81 * s * height
    depth = f"1 - (x*{s} + y*{c})/{height}"
    speed = f"({drag / friction} + {rate * drag**3 * height / 2}*(1 - ({depth})^4))"
    text = f"""
dm_plex: {{dim: 2, box_faces: [6, 8], box_upper: [400, {height}]}}
mesh_map: [x*{c} + y*{s}, y*{c} - x*{s}]
physics:
  - glen: {{parameters: ln({rate}), constants: [3, 1e-15]}}
  - vector_load: {{constants: [0, -910*9.81]}}
  - friction: {{faces: bottom, parameters: ln({friction})}}
slip: bottom
dirichlet: {{ids: [left, right], field: velocity, value: [{c}*{speed}, -{s}*{speed}]}}
"""
    for ranks in (1, 3):
        places = [
            (200 * c + y * s, y * c - 200 * s, *what) for y in (0, 100) for what in (("velocity", 0), ("velocity", 1))
        ]
        got = predict(text, "x,y,field,component", [*places, (200 * c, -200 * s, "pressure", "")], ranks=ranks)
        bed, top = drag / friction, drag / friction + rate * drag**3 * height / 2
        all_close(got, [bed * c, -bed * s, top * c, -top * s, drag * c / s], 2e-3)
    assert [row["field"] for row in rows("out/predictions.csv")] == ["velocity"] * 4 + ["pressure"]
    run(text, "-forward", "-predict_outflow", "left,right,bottom")
    discharge = height * (bed + 0.8 * (top - bed))
    all_close(column("out/integrals.csv", "predicted"), [-discharge, discharge, 0], 1e-4, 1e-10 * discharge)


def test_still_water():
    """No flow passes a bumpy, slippery basin, so its water stays at rest, under the pressure of its depth."""
    text = """
dm_plex: {dim: 3, box_faces: [4, 4, 2], box_lower: [0, 0, -1], box_upper: [3, 2, 0]}
mesh_bed: -1 + 0.3*sin(2*x)*cos(3*y)
physics: [stokes: {parameters: 0}, vector_load: {constants: [0, 0, -10]}]
slip: [bottom, left, right, front, back]
"""
    places = [(1.1, 0.7, -0.6, "velocity", k) for k in range(3)] + [(1.1, 0.7, -0.6, "pressure", 0)]
    for ranks in (1, 3):
        coarse, fine = (predict(text, "x,y,z,field,component", places, "-dm_refine", k, ranks=ranks) for k in "02")
        assert math.hypot(*fine[:3]) < min(2e-3, math.hypot(*coarse[:3]) / 8)  # as the square of the cells
        close(fine[3], 6, 1e-3)


def test_terzaghi():
    """A column that drains through its top, under a sudden load."""
    modulus, nu, mobility, height, load = 2e7, 0.25, 1e-11, 10, 1e5
    confined = modulus * (1 - nu) / ((1 + nu) * (1 - 2 * nu))
    unit = height**2 / (mobility * confined)
    text = f"""
dm_plex: {{dim: 2, box_faces: [2, 32], box_upper: [1, {height}]}}
physics:
  - biot: {{parameters: [ln({modulus}), ln({mobility})], constants: {nu}}}
  - vector_load: {{faces: top, constants: [0, -{load}]}}
dirichlet:
  - bottom: {{field: displacement}}
  - sides: {{ids: [left, right], components: 0}}
  - top: {{field: pressure}}
ts: {{time_step: {unit / 400}, max_time: {unit / 2}}}
"""
    modes = [math.pi * (k + 0.5) for k in range(100)]
    places, expected = [], []
    for t in (0.05, 0.2, 0.5):
        places += [(t * unit, 0.5, 5, "pressure", 0), (t * unit, 0.5, height, "displacement", 1)]
        expected.append(load * sum(2 / a * math.sin(a / 2) * math.exp(-a * a * t) for a in modes))
        expected.append(-load * height / confined * (1 - sum(2 / a**2 * math.exp(-a * a * t) for a in modes)))
    for ranks in (1, 2):
        all_close(predict(text, "time,x,y,field,component", places, ranks=ranks), expected, 4e-3)


TRANSPORT = """
dm_plex: {dim: 2, box_faces: [16, 4], box_bd: [none, periodic]}
physics:
  - dg_transport: {parameters: m, auxiliary: [1, 0.7]}
  - inlet: {density: dg_dirichlet, faces: [left, right], parameters: m, auxiliary: [1, 0.7, x]}
parameters:
  - m: {mean: ln(0.2), std: 1, correlation_length: 0.5}
"""


def test_boundary_layer():
    """The flow crosses a periodic seam, and the faces between the ranks."""
    places = [(x, y) for x in (0.3, 0.7, 0.93) for y in (0.01, 0.6)]
    expected = [math.expm1(5 * x) / math.expm1(5) for x, _ in places]
    for ranks, options in ((1, ()), (3, ()), (2, ("-state_pc_type", "pmg"))):
        all_close(predict(TRANSPORT, "x,y", places, *options, ranks=ranks), expected, 1e-3)


def test_finite_volumes():
    """Without flow, the values of the cells lie on the line between those of the ends."""
    text, options = TRANSPORT.replace("[1, 0.7", "[0, 0"), ("-state_petscspace_degree", "0")
    all_close(predict(text, "x,y", [(4.5 / 16, 0.6)], *options), [4.5 / 16], 1e-8)


def test_upwind():
    """With next to no diffusion, the value of the inflow is carried along the stream, at any scale of time."""
    for speed in (1, 1e-16):
        text = TRANSPORT.replace("[1, 0.7", f"[{speed}, {0.7 * speed}").replace(", x]", ", sin(2*pi*y)]")
        options = ("-prior_mean", f"ln({1e-9 * speed})", "-dm_plex_box_faces", "32,32", "-state_pc_type", "pmg")
        all_close(predict(text, "x,y", [(0.8, 0.1)], *options), [math.sin(2 * math.pi * (0.1 - 0.56))], 0, 1e-3)


def test_travelling_wave():
    """A wave that crosses the seam decays as diffusion and the reaction say."""
    text = """
dm_plex: {dim: 2, box_faces: [16, 3], box_bd: [periodic, periodic]}
physics: [dg_transport: {parameters: ln(0.01), auxiliary: [1, 0], constants: 0.5}, storage: {parameters: 0}]
initial: sin(2*pi*x)
ts: {type: theta, time_step: 0.005, max_time: 0.4}
"""
    wave = math.sin(2 * math.pi * (0.1 - 0.4)) * math.exp(-0.4 * (0.5 + 0.04 * math.pi**2))
    for ranks in (1, 2):
        all_close(predict(text, "time,x,y", [(0.4, 0.1, 0.5)], ranks=ranks), [wave], 2e-3)


def test_inclined_rollers():
    """A turned block between rollers is squeezed as an upright one is."""
    c, s = math.cos(0.6), math.sin(0.6)
    text = f"""
dm_plex: {{dim: 3, box_faces: [2, 2, 2]}}
dm_refine_hierarchy: 1
mesh_map: [x*{c} - z*{s}, y, x*{s} + z*{c}]
physics: [elasticity: {{parameters: ln(2)}}, vector_load: {{faces: top, constants: [{s}, 0, -{c}]}}]
slip: [bottom, left, front]
"""
    for ranks in (1, 3):
        got = predict(text, "x,y,z,component", [(c - s, 1, s + c, k) for k in range(3)], ranks=ranks)
        side = 0.3 / 2
        all_close(got, [side * c + s / 2, side, side * s - c / 2], 1e-8)
    run(text, "-forward", "-predict_flux", "bottom+left+front")
    all_close(column("out/integrals.csv", "predicted"), [s, 0, -c], 1e-8, 1e-10)


def test_prior_on_a_sphere():
    """The eigenvalues of the sphere's Laplacian give the variance, which data this poor do not change."""
    scale = "max(abs(x), abs(y), abs(z))/max(1e-9, sqrt(x^2 + y^2 + z^2))"
    text = f"""
dm_plex: {{dim: 3, box_faces: [12, 12, 12], box_lower: [-1, -1, -1], box_upper: [1, 1, 1]}}
mesh_map: "{", ".join(f"{axis}*{scale}" for axis in "xyz")}"
state_degree: 1
physics: [diffusion: {{parameters: 0}}, load: {{constants: 1}}, robin: {{faces: all, parameters: m}}]
parameters: [m: {{faces: all, mean: 0, gamma: 0.5, delta: 2}}]
synthetic_points: 2
obs_noise_std: 1e4
laplace: true
"""
    variance = sum((2 * k + 1) / (0.5 * k * (k + 1) + 2) ** 2 for k in range(2000)) / (4 * math.pi)
    for ranks in (1, 3):
        run(text, "-output_samples", "100", ranks=ranks)
        grid = read_vtu("out/parameter.vtu")
        all_close([math.hypot(*x) for x in grid["Points"]], [1] * len(grid["Points"]), 1e-6)
        all_close([std**2 for (std,) in grid["posterior_std"]], [variance] * len(grid["Points"]), 0.08)
        squares = [value**2 for k in range(1, 101) for (value,) in grid[f"sample_{k}"]]
        close(sum(squares) / len(squares), variance, 0.12)


def test_resume_on_faces():
    """A search that starts on coarser meshes, and one that is interrupted, find the same point."""
    require("hdf5")
    case = json.loads((HERE / "data/ice.json").read_text())["expected"]
    continued = run(PROBLEMS / "ice.yaml", *QUIET, "-model_coarse_limit", "5")
    assert "coarse problem of 10 unknowns" in continued["text"]
    close(continued["cost"], case["cost"], 1e-6)
    saved = ("-checkpoint_file", "ice.h5", *QUIET)
    assert start(PROBLEMS / "ice.yaml", ["-output_dir", "out", *saved, "-tao_max_it", "9"], 2)[0]
    resumed = run(PROBLEMS / "ice.yaml", *saved, "-resume_file", "ice.h5", ranks=3)
    close(resumed["cost"], case["cost"], 1e-6)


def test_earlier_faces():
    """A field on a bed serves a later run as a profile or a map. One on a closed surface is ambiguous."""
    field = "parameters: [m: {faces: %s, mean: 1 + x, gamma: 1, delta: 1}]\nforward: true\nstate_degree: 1\n"
    physics = "physics: [diffusion: {parameters: 0}, robin: {faces: %s, parameters: m, constants: 1}]\n"
    for dim in (2, 3):
        box = f"dm_plex: {{dim: {dim}, box_faces: [{', '.join('3' * dim)}]}}\n"
        later = box + "physics: [diffusion: {parameters: 0}]\ndirichlet: [top: old.vtu:value]\nforward: true\n"
        for faces in ("bottom", "all"):
            run(box + "mesh_bed: 0.2*x*x\n" + (field + physics) % (faces, faces))
            shutil.copy("out/parameter.vtu", "old.vtu")
            if faces == "all":
                refuses("over each other", later)
            else:
                all_close(predict(later, ",".join("xyz"[:dim]), [(0.4, 1, 1)[:dim]]), [1.4], 1e-9)


def test_layers():
    """A plane mesh of triangles, raised by a raster, holds the volume that the raster gives."""
    require("gdal")
    data = PROBLEMS / "data"
    plane = f"dm_plex_filename: {data}/valley.msh\nforward: true\npredict_integral: all\n"
    thickness = f'"{data}/valley_thickness.asc"'
    physics = "physics: [helmholtz: {constants: [1, 0, 0, 0, 0]}, field_load: {auxiliary: '%s'}]\n"
    run(plane + physics % thickness)
    volume = column("out/integrals.csv", "predicted")
    solid = "physics: [diffusion: {parameters: 0}]\ndirichlet: [bed: 1, surface: 1]\nstate_degree: 1\n"
    for ranks in (1, 3):
        run(plane + solid + f"mesh: {{layers: 2, surface: 300, bed: '300 - {thickness}'}}\n", ranks=ranks)
        all_close(column("out/integrals.csv", "predicted"), volume, 2e-3)


def test_own_fields():
    """Kovasznay's flow behind a grid, by a density of the user's whose Jacobian is not symmetric."""
    require("amgsingle")  # a closed flow is singular, so it is not factored, and PCGAMG cannot take its inertia
    Path("inertia.cxx").write_text("""
#include <fathom/density.hpp>
using namespace fathom;

template <int dim>
struct NavierStokes : Density {
  static constexpr int    nState = dim + 1, nParameters = 0;
  static constexpr Layout fields[] = {{"u", dim}, {"p", 1, -1}};

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    for (int i = 0; i < dim; i++) {
      for (int j = 0; j < dim; j++) {
        r[i].value += u[j].value * u[i].grad[j];
        r[i].grad[j] = u[i].grad[j] / 40;
      }
      r[i].grad[i] -= u[dim].value;
      r[dim].value -= u[i].grad[i];
    }
  }
};
FATHOM_DENSITY(MyFlow, NavierStokes)
""")
    a = 20 - math.sqrt(400 + 4 * math.pi**2)
    text = f"""
dm_plex: {{dim: 2, box_faces: [24, 24], box_lower: [-0.5, -0.5], box_upper: [1, 1.5]}}
physics: inertia.cxx
dirichlet:
  ids: [left, right, top, bottom]
  value: [1 - exp({a}*x)*cos(2*pi*y), {a / (2 * math.pi)}*exp({a}*x)*sin(2*pi*y)]
"""
    places = [(0.2, 0.1, "u", 0), (0.5, 0.5, "p", 0), (0, 0.5, "p", 0)]
    for ranks in (1, 2):
        speed, behind, before = predict(text, "x,y,field,component", places, ranks=ranks)
        close(speed, 1 - math.exp(0.2 * a) * math.cos(0.2 * math.pi), 5e-3)
        close(behind - before, (1 - math.exp(a)) / 2, 5e-3)


def test_fault():
    """Two blocks conduct in series with the contact between them, which is a density on labelled interior faces."""
    nodes = [f"{1 + i + 5 * j} {i / 2} {j / 2} 0" for j in range(3) for i in range(5)]
    items = [(1, 1 + i // 2, 1 + i + 5 * j, 6 + i + 5 * j) for i in (0, 2, 4) for j in range(2)]
    items += [(3, 4 + i // 2, *(1 + i + 5 * j + k for k in (0, 1, 6, 5))) for i in range(4) for j in range(2)]
    cells = [" ".join(map(str, (k, kind, 2, tag, tag, *rest))) for k, (kind, tag, *rest) in enumerate(items, 1)]
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", "15", *nodes, "$EndNodes"]
    Path("blocks.msh").write_text("\n".join([*lines, "$Elements", "14", *cells, "$EndElements", ""]))
    Path("contact.cxx").write_text("""
#include <fathom/density.hpp>
using namespace fathom;

template <int dim>
struct Contact : Density {
  static constexpr int nParameters = 0;

  template <class T>
  static KOKKOS_FUNCTION void Interior(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    r[0].value = (point.label + point.outerLabel) * (u[0].value - u[1].value);
    r[1].value = -r[0].value;
  }
};
FATHOM_DENSITY(MyContact, Contact)
""")
    text = """
dm_plex_filename: blocks.msh
physics:
  - west: {density: dg_transport, cells: 4, parameters: 0, auxiliary: [0, 0]}
  - east: {density: dg_transport, cells: 5, parameters: 0, auxiliary: [0, 0]}
  - dg_dirichlet: {faces: [1, 3], parameters: 0, auxiliary: [0, 0, x]}
  - contact.cxx: {faces: 2}
"""
    flux = 2 / (2 + 1 / 9)
    for ranks, options in ((1, ()), (3, ("-dm_refine", "1"))):
        all_close(
            predict(text, "x,y", [(0.9, 0.3), (1.1, 0.3)], *options, ranks=ranks), [0.9 * flux, 2 - 0.9 * flux], 1e-9
        )


def test_derivatives():
    check = ("-model_check_derivatives", *QUIET)
    write_table("data.csv", "x,y,value", [(0.3, 0.2, 0.1), (0.8, 0.7, 0.3)])
    text = TRANSPORT.replace("0.7]}", "0.7], constants: c}") + UNKNOWN
    transport = (text, "-obs_file", "data.csv", "-obs_noise_std", "0.05")
    for problem, *options in (
        (PROBLEMS / "ice.yaml", "-dm_refine_hierarchy", "0"),
        (PROBLEMS / "glacier.yaml", "-dm_plex_box_faces", "4,2,1", "-dm_refine_hierarchy", "0", "-synthetic_replace"),
        (PROBLEMS / "subsidence.yaml", "-dm_plex_box_faces", "2,2,2", "-synthetic_replace"),
        transport,
        (*transport, "-state_pc_type", "pmg"),
        (COLUMN + UNKNOWN, "-synthetic_points", "12", "-obs_noise_std", "0.01"),
        (CAVITY, "-synthetic_points", "12", "-obs_noise_std", "0.01"),
    ):
        assert "The derivatives pass the check" in run(problem, *check, *options)["text"]
        shutil.rmtree("out")


UNKNOWN = "  - c: {kind: scalar, mean: 0.8, std: 0.1}\n"
COLUMN = """
dm_plex: {dim: 2, box_faces: [2, 4]}
physics: [biot: {parameters: [m, 0], constants: [0.3, c, 0.1]}, vector_load: {faces: top, constants: [0, -1]}]
dirichlet: [bottom, top: {field: pressure}]
ts: {time_step: 0.05, max_time: 0.2}
parameters:
  - m: {mean: 0, std: 1, correlation_length: 0.5}
"""
CAVITY = """
dm_plex: {dim: 2, box_faces: [4, 4]}
physics: stokes
dirichlet: [walls: {ids: [left, right, bottom]}, top: {value: [4*x*(1 - x), 0]}]
prior: {mean: 0, std: 1, correlation_length: 0.5}
"""


def test_mistakes():
    write_table("places.csv", "x,y,field,component", [(0.5, 0.5, "presure", 0)])
    forward = CAVITY + "forward: true\n"
    for cause, text, *options in (
        ("presure.*velocity, pressure", forward, "-predict_file", "places.csv"),
        ("speed.*velocity, pressure", forward.replace("walls: {", "walls: {field: speed, ")),
        ("has nowhere to go", forward.replace("(1 - x), 0]", "(1 - x), -1]")),
        ('slip.*"floor"', forward + "slip: floor\n"),
        ("is not above the bed", forward + "mesh_bed: 2*x\n"),
        ("that of a vector field", TRANSPORT, "-forward", "-predict_outflow", "left"),
        ("takes 2 constants", forward.replace("stokes", "glen")),
        ("lives on some faces", forward.replace("prior: {", "parameters:\n  - m: {faces: top, ")),
    ):
        refuses(cause, text, *options, ranks=2)


if __name__ == "__main__":
    workflow.main(globals())
