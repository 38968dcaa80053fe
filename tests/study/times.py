"""times.py CASE BUILD: runs the program on problems in time."""

import importlib.util
import math
import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import workflow
from mistakes import refuses
from problems import BOX, PROBLEMS, all_close, column, fit_two_scalars, rows, run, start, write_table, write_wells
from workflow import close, read_vtu, require


def test_reference():
    """The values are those of an independent dense code."""
    got = run(PROBLEMS / "transient.yaml", "-output_frames", "0")
    close(got["initial_cost"], 1690.3988575330561, 1e-9)
    close(got["cost"], 53.0064019460218, 1e-7)
    all_close(got["eigenvalues"][:5], [378.00654, 189.66736, 102.61483, 75.085026, 41.377986], 2e-3)
    close(got["log_evidence"], 276.4758344694254, 0, 0.05)


def test_korendijk():
    """Least squares on Theis' solution give these."""
    run(PROBLEMS / "korendijk.yaml", "-output_frames", "0", ranks=1)
    all_close([math.exp(x) for x in column("out/estimates.csv", "map")], [462.6, 1.779e-4], 0.01)
    all_close(column("out/estimates.csv", "posterior_std"), [0.0244, 0.0924], 0.02)


def theis(r, t):
    u = r * r * math.exp(-9) / (4 * math.exp(6) * t) if t > 0 else math.inf
    well = -0.5772156649 - math.log(u) - sum((-u) ** k / k / math.factorial(k) for k in range(1, 70)) if u < 12 else 0
    return 788 / (4 * math.pi * math.exp(6)) * well


def test_recovery():
    """A pump stops, in the middle of a step or at its end. The tables have dates, or minutes."""
    text = re.sub(r"obs:\n.*\n.*\n", "", (PROBLEMS / "korendijk.yaml").read_text())
    text = text.replace("data/", f"{PROBLEMS}/data/")
    options = ["-forward", "-predict_file", "asked.csv", "-output_frames", "0"]
    places = [(25, 0), (-40, 70), (106, -106)]
    asked = [(t, x, y) for t in (0.001, 0.01, 0.1, 0.6) for x, y in places]
    write_table("asked.csv", "time,x,y", asked)
    run(text, *options)
    expected = [theis(math.hypot(x, y), t) for t, x, y in asked]
    all_close(column("out/predictions.csv", "predicted"), expected, 0.005, 0.003)

    text = re.sub(r"ts:.*", "ts: {time_step: 0.001, max_time: 2024-02-29 02:00}", text)
    text += "time: {origin: 2024-02-28T23:00, unit: d}\n"
    dated = [
        (day, clock, x, y) for day, clock in (("29.02.2024", "00:30"), ("29-Feb-2024", "01:45:00")) for x, y in places
    ]
    write_table("asked.csv", "Date,Time,x,y", dated)
    for minutes in (72, 61):
        write_table("well.csv", "time (min),x,y,rate", [(minutes, 0, 0, 0), (0, 0, 0, 788)])
        run(text, *options, "-source_file", "well.csv", ranks=1 + minutes % 2)
        times = column("out/predictions.csv", "time")
        all_close(times, [1.5 / 24] * 3 + [2.75 / 24] * 3, 1e-12)
        radii = [math.hypot(*place) for place in places] * 2
        expected = [theis(r, t) - theis(r, t - minutes / 1440) for r, t in zip(radii, times, strict=True)]
        all_close(column("out/predictions.csv", "predicted"), expected, 0.02)


HEAT = BOX + "physics: [transient_diffusion: {parameters: [0, ln(2)]}, load: {constants: %s}]\n"


def test_courses():
    """u = t (1 + x^2) until t = 1 has the load 2 (1 + x^2) - 2 t. Boundary values and loads come from series."""
    Path("levels.csv").write_text(
        "Date;west (m);east (m)\n03/01/2024;0,0;0,0\n02/01/2024;1,0;5,0\n01/01/2024;0,0;0,0\n"
    )
    Path("rain.csv").write_text("0 0\n2 -4\n")
    text = (HEAT % "rain.csv").replace("}]\n", "}, field_load: {auxiliary: 2 + 2 * x^2}]\n") + (
        "dirichlet: [left: levels.csv:west, right: '\"levels.csv:east\" + 0 * y']\n"
        "time: {origin: 2024-01-01, unit: days, format: '%d/%m/%Y'}\nts: {eval_times: [0.1, 0.3, 0.45, 0.8, 1]}\n"
        "predict: {file: asked.csv, flux: right, integral: all, times: [0.2, 1]}\noutput_frames: 3\n"
    )
    asked = [(0.37, 0.05, 0.5), (1, 1.3, 0.2), (0, 2, 1), (0.9, 2, 1)]
    write_table("asked.csv", "t,x,y", asked)
    for ranks, scheme in ((1, "beuler"), (3, "bdf"), (2, "theta")):
        assert run(text, "-ts_type", scheme, ranks=ranks)["time_steps"] == 5
        all_close(column("out/predictions.csv", "predicted"), [t * (1 + x * x) for t, x, _ in asked], 1e-9, 1e-12)
        all_close(column("out/integrals.csv", "predicted"), [0.2 * 14 / 3, 14 / 3, -0.8, -4], 1e-9)
        all_close(column("out/integrals.csv", "time"), [0.2, 1] * 2, 0)
    frames = list(ElementTree.parse("out/state.pvd").iter("DataSet"))
    assert [float(frame.get("timestep")) for frame in frames] == [0, 0.1, 0.45, 1]
    for frame in frames:
        grid, t = read_vtu(Path("out", frame.get("file"))), float(frame.get("timestep"))
        all_close([value for (value,) in grid["state"]], [t * (1 + x * x) for x, _, _ in grid["Points"]], 1e-9, 1e-12)
    Path("out").rename("first")
    run(Path("first/options.yaml"), "-output_frames", "2")
    run(text, "-output_frames", "0")
    assert [name for name in os.listdir("out") if name.startswith("state")] == ["state.vtu"]


def test_volume():
    """In a closed box, all that the wells give is stored, wherever in a step they switch."""
    wells = [("A", 0.13, 0.4, 0.3, 2), ("A", 0.58, 0.4, 0.3, 1.9), ("A", 0.3, 1.5, 0.5, -1), ("B", -1, 1, 0.5, 3)]
    write_table("wells.csv", "source,time,x,y,rate", wells)
    text = HEAT % 0 + "source_file: wells.csv\nts: {time_step: 0.05, time_step_growth: 1.3, max_time: 1}\n"
    for ranks, scheme in ((2, "beuler"), (1, "bdf"), (1, "theta")):
        run(text + "predict_integral: all\ninitial: 0.5\n", "-ts_type", scheme, ranks=ranks)
        all_close(column("out/integrals.csv", "predicted"), [1 + (0.9 + 0.42 * 1.9 - 0.7) / 2, 2.5], 1e-9)


def test_steady_start():
    """What has been pumped before stays steady, and a well without a time starts with the run."""
    write_table("asked.csv", "time,x,y", [(0, 1.5, 0.5), (1, 1.5, 0.5)])
    text = "dirichlet: [left: 3]\nsource_file: well.csv\npredict_file: asked.csv\n"
    timed = HEAT % 1 + text + "initial: steady\nts: {time_step: 0.25, max_time: 1}\n"
    write_table("well.csv", "x,y,rate", [(1, 0.3, 2)])
    run(timed)
    before, after = column("out/predictions.csv", "predicted")
    close(before, 3 + 1.5 * (2 - 1.5 / 2), 1e-9)
    assert after > before + 0.1
    run(BOX + "physics: [diffusion: {parameters: 0}, load: {constants: 1}]\n" + text, "-predict_columns", "x=2,y=3")
    expected = column("out/predictions.csv", "predicted")
    write_table("well.csv", "time,x,y,rate", [(-5, 1, 0.3, 2)])
    run(timed)
    all_close(column("out/predictions.csv", "predicted"), expected, 1e-9)


def test_linear_gaussian():
    """In a closed box u = start + rain t / 2, so that all has a closed form."""
    times, values, sigma = (0.1, 0.33, 0.9), (3.1, 3.5, 3.7), 0.1
    write_table("data.csv", "time,x,y,value", [(t, 0.3, 0.3, v) for t, v in zip(times, values, strict=True)])
    write_table("asked.csv", "time,x,y", [(1.45, 1, 0.7)])
    text = HEAT % "rain" + (
        "parameters: [start: {kind: scalar, mean: 3, std: 0.5}, rain: {kind: scalar, mean: 0, std: 2}]\n"
        "initial: start\nts: {time_step: 0.25, max_time: 2}\nobs: {file: data.csv, noise_std: 0.1}\nlaplace: true\n"
        "predict: {file: asked.csv, integral: all, times: [0, 0.6]}\noutput_frames: 0\n"
    )
    shapes = [t / 2 for t in times]
    (a, b, c, det), step, _ = fit_two_scalars(shapes, values, sigma)
    for ranks, options in ((1, []), (3, ["-ts_trajectory_max_units_ram", "2"]), (2, ["-ts_type", "theta"])):
        run(text, *options, ranks=ranks)
        found = rows("out/estimates.csv") + rows("out/predictions.csv") + rows("out/integrals.csv")
        for row, (g, h) in zip(found, [(1, 0), (0, 1), (1, 0.725), (2, 0), (2, 0.6)], strict=True):
            close(float(row.get("map") or row["predicted"]), g * (3 + step[0]) + h * step[1], 1e-5)
            close(float(row["posterior_std"]), math.sqrt((c * g * g - 2 * b * g * h + a * h * h) / det), 1e-4)


OWN = """#include <fathom/density.hpp>
using namespace fathom;

template <int dim>
struct Soil : Density {
  static constexpr bool differentiable = true;
  static constexpr int nConstants = 2;

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const TimedPoint<dim, C> &point, const Field<T, dim> u[],
                                       const Field<T, dim> rate[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].grad[d] = exp(m[0].value) * (1 + u[0].value * u[0].value) * u[0].grad[d];
    r[0].value = exp(point.constants[0] * u[0].value + point.constants[1] * m[0].value) * rate[0].value;
    r[0].value += 0.1 * point.time * point.cell.Size() * pow(rate[0].value, 3);
  }
};
FATHOM_DENSITY(SoilDensity, Soil)
"""

EVERYTHING = """dm_plex: {dim: 2, box_faces: [2, 1], box_upper: [2, 1]}
dm_refine_hierarchy: 1
parameters:
  - smooth: {mean: 0.1 * x, std: 0.3, correlation_length: 1}
  - layer: {zone_map: y > 0.5, mean: [0, 0.5], std: [0.3, 0.2]}
  - a: {kind: scalar, mean: 0.5, std: 0.2}
  - b: {kind: scalar, mean: 0.7, std: 0.2, scales: B}
  - level: {kind: scalar, mean: 0.3, std: 0.1}
physics:
  - %s
  - robin: {faces: top, parameters: layer, constants: sin(t)}
dirichlet: [left: level, right: 0.1 * y * t]
source_file: wells.csv
source_factor: 1 + t
ts: {time_step: 0.1, time_step_growth: 1.5, max_time: 0.7}
synthetic_points: 20
obs_noise_std: 0.02
output_frames: 0
"""


def test_own_density():
    """Every kind of unknown has right derivatives, in two sources and from each kind of start."""
    write_wells()
    Path("soil.cxx").write_text(OWN)
    text = EVERYTHING % "soil.cxx: {parameters: smooth, constants: [a, b]}" + "tao_max_it: 0\n"
    for ranks, options in ((1, ["-initial", "steady"]), (2, ["-initial", "smooth + level", "-ts_type", "theta"])):
        assert "derivatives pass" in start(text, ["-model_check_derivatives", *options], ranks)[1]


def test_second_order():
    write_wells()
    text = EVERYTHING % "wave: {parameters: smooth}\n  - absorbing: {parameters: a + layer, faces: bottom}"
    options = ["-model_check_derivatives", "-tao_max_it", "0", "-initial", "level", "-initial_rate", "smooth"]
    assert "derivatives pass" in start(text, options, 2)[1]


def test_everything_at_once():
    """Continuation, few states and a restart change nothing. Differences of forward runs give the deviations."""
    require("hdf5")
    write_wells()
    write_table("asked.csv", "source,time,x,y,x_ref,y_ref", [("B", 0.33, 0.1, 0.5, 1.9, 0.4)])
    text = EVERYTHING % "transient_diffusion: {parameters: [smooth, a + layer]}" + "initial: steady\n"
    whole = run(text, "-laplace", ranks=1)
    deviations = column("out/estimates.csv", "posterior_std")
    other = run(text, "-laplace", "-model_coarse_limit", "5", "-ts_trajectory_max_units_ram", "4", ranks=1)
    assert "coarse problem" in other["text"]
    close(other["cost"], whole["cost"], 1e-6)
    all_close(column("out/estimates.csv", "posterior_std"), deviations, 5e-3)
    assert start(text, ["-tao_max_it", "2", "-checkpoint_file", "saved.h5"], 1)[0]
    resumed = run(text, "-resume_file", "saved.h5")
    assert "Resuming after step 2" in resumed["text"] and "have changed" not in resumed["text"]
    close(resumed["cost"], whole["cost"], 1e-6)

    text = re.sub(r"(smooth|layer): \{.*", r"\1: 0.2 * x", text).replace("initial: steady", "initial: level")
    text += "predict: {file: asked.csv, flux: [left, top], times: 0.3}\n"

    def predict(name, *options):
        run(text, *options, ranks=1 + len(options) % 2)
        return column("out/predictions.csv", name) + column("out/integrals.csv", name)

    deviations = predict("prior_std", "-laplace")
    found = {row["name"]: float(row["map"]) for row in rows("out/estimates.csv")}
    centre = column("out/predictions.csv", "predicted") + column("out/integrals.csv", "predicted")
    text = text.replace("synthetic_points: 20\nobs_noise_std: 0.02\n", "forward: true\n")
    squares = [0.0] * len(centre)
    for name, std in (("a", 0.2), ("b", 0.2), ("level", 0.1)):
        moved = [word for key in found for word in (f"-parameters_{key}_mean", repr(found[key] + 1e-6 * (key == name)))]
        for k, value in enumerate(predict("predicted", *moved)):
            squares[k] += (std * (value - centre[k]) / 1e-6) ** 2
    all_close(deviations, map(math.sqrt, squares), 1e-3)


def test_upwind():
    """A layer far thinner than a cell makes Galerkin's method oscillate. With SUPG the nodes are nearly exact."""
    for ranks, options in ((1, []), (2, ["-dm_refine", "1", "-dm_plex_transform_type", "refine_tosimplex"])):
        text = BOX + "state_degree: 1\ndirichlet: [left: 0, right: 1]\n"
        steady = "physics: [steady_transport: {parameters: ln(1e-5), auxiliary: [2, 0]}]\n"
        run(text + steady, *options, ranks=ranks)
        grid = read_vtu("out/state.vtu")
        inner = [abs(value) for (value,), (x, _, _) in zip(grid["state"], grid["Points"], strict=True) if x < 1.3]
        assert max(inner) < (0.05 if options else 1e-4)
    write_table("asked.csv", "time,x,y", [(0.5, x / 10, 0.4) for x in range(8, 17)])
    text = BOX.replace("8, 4", "40, 1") + (
        "physics: [transport: {parameters: ln(0.002), auxiliary: [1.5, 0], constants: 0.3}]\ndirichlet: left\n"
        "initial: exp(-(x - 0.5)^2 / 0.02)\nts: {type: theta, time_step: 0.004, max_time: 0.5}\n"
    )
    run(text, "-output_frames", "0", "-predict_file", "asked.csv")
    exact = [math.exp(-0.15 - (x / 10 - 1.25) ** 2 / 0.024) * math.sqrt(0.02 / 0.024) for x in range(8, 17)]
    all_close(column("out/predictions.csv", "predicted"), exact, 0, 0.01)


def test_mistakes():
    good = HEAT % "k" + (
        "parameters: [k: {kind: scalar, std: 1}]\ndirichlet: [left: 0]\nts:\n  time_step: 0.25\n  max_time: 1\n"
        "obs: {file: data.csv, noise_std: 0.1}\n"
    )
    clock = ["-time_origin", "2024-03-01", "-time_unit", "d"]
    for k, (header, time, options, cause) in enumerate(
        [
            ("time", 1.01, [], r"data\.csv, line 3: the time 1\.01 .* outside the run from 0 to 1 "),
            ("time", "", [], r"line 3: the row has no time"),
            ("time", "2024-03-01 12:00", [], r"line 3: .*is a date\. Give .*-time_origin"),
            ("time", "01/03/2024", clock, r"line 3: .*-time_format"),
            ("time", "2024-02-30", clock, r"line 3: .*neither a number nor a date"),
            ("time", "2024-03-01T10:00Z", clock, r"line 3: .*time zone"),
            ("time", "2024-03-02 00:01", clock, r"line 3: .*outside the run"),
            ("time (m)", 1, clock, r'"m" is no unit of time'),
            ("stamp", 1, [], r"no column is named time"),
        ]
    ):
        write_table("data.csv", f"{header},x,y,value", [(0.5, 1, 0.5, 0.4), (time, 1, 0.5, 0.4)])
        refuses(cause, good, *options, ranks=1 + k % 2)
    write_table("data.csv", "time,x,y,value", [(0.5, 1, 0.5, 0.4)])
    write_table("dirty.csv", "date,level", [("2024-03-01", 1), ("2024-03-02", "n/a"), ("2024-03-03", "about 2")])
    refuses(r'dirty\.csv: line 4: value is "about 2"', good.replace("left: 0", "left: dirty.csv"), *clock)
    for time, cause in (("#N/A", "line 3: .*spreadsheet's error"), (0.5, "two rates for one place at the time 0.5")):
        write_table("wells.csv", "time,x,y,rate", [(0.5, 1, 0.5, 2), (time, 1, 0.5, 0)])
        refuses(cause, good, "-source_file", "wells.csv", ranks=2)
    write_table("short.csv", "time,level", [(0, 1), (0.6, 2)])
    for k, (old, new, cause) in enumerate(
        [
            ("time_step", "timestep", r"give -ts_time_step"),
            ("ts:\n", "ts:\n  tpye: beuler\n", r"line 6, ts_tpye: .*nearest name is -ts_type"),
            ("ts:\n", "ts:\n  type: rk\n", r'no time scheme "rk"'),
            ("ts:\n", "ts:\n  type: alpha2\n", r"does not suit this equation"),
            ("ts:\n", "ts:\n  type: theta\n  theta_theta: 0.3\n", r"from 0\.5 to 1"),
            ("0.25", "1e-9", r"limit of 10000000 time steps"),
            ("max_time: 1", "max_time: -1", r"must end after its start"),
            ("transient_diffusion: {parameters: [0, ln(2)]}", "diffusion: {parameters: 0}", r"ts_.*physics is steady"),
            ("left: 0", "left: short.csv", r"short\.csv has no value at the time 0\.75: its rows reach from 0 to 0\.6"),
            ("left: 0", "left: y / (t - 0.5)", r"is not finite at .* and the time 0\.5"),
            ("ln(2)", "t", r'no parameter "t"'),
            ("ln(2)", "2 * t", r"depends on time, but this one cannot"),
            ("obs:", "initial_rate: 1\nobs:", r"initial_rate: Only an equation of second order"),
            ("obs:", "initial: stedy\nobs:", r'initial: There is no parameter "stedy"'),
            ("dirichlet: [left: 0]", "initial: steady", r"The Jacobian is singular"),
            ("obs:", "predict: {integral: all, times: 2}\nobs:", r"time 2, outside the run"),
            ("0.1}", "0.1, correlation_length: 1}", r"correlation as a matrix"),
        ]
    ):
        assert old in good
        refuses(cause, good.replace(old, new, 1), ranks=1 + (k % 4 == 0))


def test_tutorials():
    """Both find the truth that their data were made from, to within its standard deviation."""
    require("suitesparse", "host")
    for name, options in (("plume", ["-dm_plex_box_faces", "24,12"]), ("waveform", ["-model_gauss_newton"])):
        assert run(PROBLEMS / f"{name}.yaml", "-output_frames", "0", *options, ranks=1)["fits_data"]
        grid = read_vtu("out/parameter.vtu")
        fields = zip(grid["map"], grid["truth"], grid["posterior_std"], strict=True)
        assert all(abs(found - truth) < 3 * std for (found,), (truth,), (std,) in fields)


def test_report():
    if not importlib.util.find_spec("matplotlib"):
        sys.exit(workflow.SKIPPED)
    run(PROBLEMS / "waveform.yaml", "-forward", "-report", "-output_frames", "2")
    assert Path("out/report.png").read_bytes().startswith(b"\x89PNG")


if __name__ == "__main__":
    workflow.main(globals())
