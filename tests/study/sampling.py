"""sampling.py CASE BUILD: chains, designs and hyperparameters, on a bar whose state is known in closed form."""

import importlib.util
import itertools
import json
import math
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import workflow
from mistakes import refuses
from problems import BOX, PROBLEMS, all_close, column, rows, run, start, write_table
from workflow import HERE, close, require, strict_json

BAR = "dm_plex: {dim: 2, box_faces: [2, 1], box_upper: [2, 1]}\nobs: {file: data.csv, noise_std: 0.1}\n"
# -(k u')' = 1, where ln k has a value in each half.
BENT = BAR + (
    "physics: [diffusion, load: {constants: 1}]\ndirichlet: {ids: [left, right]}\npredict_flux: left\n"
    "parameters: [m: {zone_map: floor(x), mean: 0, std: 1}]\n"
)
# -u'' = f, with u = g on the right.
STRAIGHT = BAR + (
    "physics: [diffusion: {parameters: 0}, load: {constants: f}]\ndirichlet: [left: 0, right: g]\npredict_flux: left\n"
    "parameters: [f: {kind: scalar, mean: 0, std: 1}, g: {kind: scalar, mean: 0, std: 1}]\n"
)
FIELD = BOX + (
    "physics: diffusion\ndirichlet: [left: 0, right: 1]\nprior: {mean: 0, std: 0.5, correlation_length: 1}\n"
    "obs_noise_std: 0.01\nsynthetic_points: 60\n"
)
DATA = [(0.5, 0.5, 0.3), (1.5, 0.5, 0.15)]
QUICK = ["-mcmc_warmup", "60", "-mcmc_ess", "200", "-mcmc_rhat", "1.03"]


def bent(m0, m1):
    """The two data, and the flux."""
    r0, r1 = math.exp(-m0), math.exp(-m1)
    flux = (0.5 * r0 + 1.5 * r1) / (r0 + r1)
    return (flux / 2 - 1 / 8) * r0, (7 / 8 - flux / 2) * r1, flux


def straight(f, g):
    return 3 * f / 8 + g / 4, 3 * f / 8 + 3 * g / 4, f + g / 2


def moments(model, weight=1, lowest=-6):
    """The mean and the deviation of both unknowns and of the flux, by the midpoint rule."""
    nodes = [lowest + (6 - lowest) * (k + 0.5) / 200 for k in range(200)]
    points = []
    for m in itertools.product(nodes, repeat=2):
        *values, flux = model(*m)
        misfit = sum((value - row[2]) ** 2 for value, row in zip(values, DATA, strict=True)) / 0.01
        points.append((math.exp(-(weight * misfit + m[0] ** 2 + m[1] ** 2) / 2), *m, flux))
    total = sum(point[0] for point in points)
    means = [sum(point[0] * point[k] for point in points) / total for k in (1, 2, 3)]
    return [
        (mean, math.sqrt(sum(point[0] * (point[k + 1] - mean) ** 2 for point in points) / total))
        for k, mean in enumerate(means)
    ]


def check_moments(found, expected, stem="mcmc"):
    for row, (mean, std) in zip(found, expected, strict=True):
        errors = [float(row[f"{stem}_{key}_error"]) for key in ("mean", "std")]
        assert max(errors) < 0.15 * std
        close(float(row[f"{stem}_mean"]), mean, 0, 4 * errors[0] + 1e-5)
        close(float(row[f"{stem}_std"]), std, 0, 4 * errors[1] + 1e-5)


def sample(problem, expected, *options, ranks=1):
    write_table("data.csv", "x,y,value", DATA)
    summary = run(problem, *QUICK, *options, ranks=ranks)
    check_moments(rows("out/estimates.csv") + rows("out/integrals.csv"), expected)
    return summary


def test_linear():
    expected = moments(straight)
    for kind in ("pcn", "hpcn", "mala", "hmc"):
        summary = sample(STRAIGHT, expected, "-mcmc_type", kind)
        assert summary["laplace_verdict"] == "holds" and summary["laplace_cost_spread"] < 1e-5
        assert kind == "pcn" or summary["mcmc_acceptance"] > 0.999
    assert sample(STRAIGHT, expected, ranks=2)["mcmc_type"] == "hpcn"


def test_nonlinear():
    expected = moments(bent)
    for kind in ("pcn", "hpcn", "mala", "hmc"):
        sample(BENT, expected, "-mcmc_type", kind, "-ensemble_groups", "2", ranks=2)


def test_bounds():
    summary = sample(BENT.replace("std: 1}]", "std: 1, lower: 0.3}]"), moments(bent, lowest=0.3))
    assert summary["laplace_verdict"] == "fails" and min(column("out/chains.csv", "m[0]")) >= 0.3


def test_delayed():
    """The coarse mesh has two linear cells, and a flux that is far from the fine one."""
    write_table("data.csv", "x,y,value", DATA)
    text = BENT.replace("zone_map: floor(x)", "correlation_length: 2") + "state_degree: 1\ndm_refine_hierarchy: 1\n"
    found = []
    for options in (["-mcmc_delayed", "0"], ["-mcmc_delayed", "-model_coarse_limit", "0"]):
        summary = run(text, *QUICK, *options, "-mcmc_type", "mala", "-mcmc_ess", "600", ranks=1)
        found += rows("out/integrals.csv")
    assert summary["mcmc_delayed"] and summary["mcmc_solves"] < summary["mcmc_coarse_solves"] / 2
    for key in ("mcmc_mean", "mcmc_std"):
        close(*(float(row[key]) for row in found), 0, 4 * math.hypot(*(float(row[f"{key}_error"]) for row in found)))


def run_unmixed(problem, *options, ranks=1):
    shutil.rmtree("out", ignore_errors=True)
    code, text = start(problem, ["-output_dir", "out", "-mcmc", "-mcmc_ess", "1e5", *options], ranks)
    summary = strict_json("out/summary.json")
    assert code and not summary["converged"] and "NOT CONVERGED: the chains" in text
    return summary | {"text": text}


def test_refinement():
    """With a fixed step, a sampler that depended on the mesh would accept ever less."""
    options = ["-mcmc_type", "mala", "-mcmc_step", "0.9", "-mcmc_warmup", "0", "-mcmc_max_draws", "60"]
    options += ["-mcmc_delayed", "0", "-state_degree", "1", "-obs_file", "data.csv", "-ensemble_groups", "2"]
    write_table("data.csv", "x,y,value", [(0.5, 0.5, 0.35), (1, 0.25, 0.55), (1.5, 0.75, 0.7)])
    text = FIELD.replace("synthetic_points: 60\n", "")
    rates = [run_unmixed(text, *options, "-dm_refine", k, ranks=2)["mcmc_acceptance"] for k in "02"]
    assert 0.2 < rates[0] < 0.95 and abs(rates[1] - rates[0]) < 0.15


def test_resume():
    """Chains that were killed, and go on in two groups, are those of one unbroken run."""
    require("hdf5")
    write_table("data.csv", "x,y,value", DATA)
    options = ["-mcmc_type", "hmc", "-mcmc_warmup", "40"]
    saving = ["-checkpoint_file", "run.h5", "-mcmc_checkpoint_seconds", "0"]
    Path("problem.yaml").write_text(BENT)
    words = ["problem.yaml", "-mcmc", "-mcmc_ess", "1e5", *options, *saving]
    with subprocess.Popen(workflow.command(1, words, program="bin/fathom"), start_new_session=True) as process:
        while not Path("run.h5.chains").exists():
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGTERM)
    options += ["-mcmc_max_draws", "150"]
    text = run_unmixed(BENT, *options, *saving, "-resume_file", "run.h5", "-ensemble_groups", "2", ranks=2)["text"]
    assert "resumed" in text
    resumed = column("out/chains.csv", "predicted")
    run_unmixed(BENT, *options)
    all_close(resumed, column("out/chains.csv", "predicted"), 1e-4)
    run_unmixed(BENT, *options, "-mcmc_seed", "5")
    assert abs(resumed[-1] - column("out/chains.csv", "predicted")[-1]) > 1e-4


def test_verdict():
    assert run(PROBLEMS / "bangerth.yaml", ranks=1)["laplace_verdict"] == "fails"
    summary = run(FIELD, "-laplace", "-prior_std", "0.01")
    assert summary["laplace_verdict"] == "holds" and "approximation holds: 6 samples" in summary["text"]
    summary = run(FIELD, "-laplace_rank", "1", "-obs_noise_std", "1e-3")
    assert summary["laplace_verdict"] == "fails" and "rank is too low" in summary["laplace_advice"]
    assert "does not hold: 2 samples" in summary["text"]
    assert run(FIELD, "-laplace", "-prior_std", "0.01", "-laplace_checks", "0")["laplace_verdict"] == "unchecked"


def test_sampled_predictions():
    write_table("data.csv", "x,y,value", DATA)
    run(STRAIGHT, "-predict_samples", "8", ranks=1)
    check_moments(rows("out/integrals.csv"), moments(straight)[2:], "sampled")
    assert column("out/integrals.csv", "sampled_mean_error")[0] < 1e-6
    run(BENT, "-predict_samples", "200", "-predict_from", "prior", "-ensemble_groups", "2")
    mean, std = moments(bent, weight=0)[2]
    check_moments(rows("out/integrals.csv"), [(mean, std)], "sampled")
    assert column("out/integrals.csv", "sampled_mean_error")[0] < 0.4 * std / math.sqrt(200)


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def measure(covariance, row, sigma):
    product = [dot(line, row) for line in covariance]
    scale = dot(row, product) + sigma**2
    return [
        [c - a * b / scale for c, b in zip(line, product, strict=True)]
        for line, a in zip(covariance, product, strict=True)
    ]


def variance(covariance, row):
    return dot(row, [dot(line, row) for line in covariance])


def sensitivity(x):
    return x * (2 - x) / 2, x / 2


def test_design():
    """A thousand candidates, each with its own noise, against the greedy choice among all."""
    write_table("data.csv", "x,y,value", DATA)
    places = [(0.002 * (k + 0.5), 0.5, 0.05 + 0.1 * (k * 0.618034 % 1)) for k in range(1000)]
    write_table("places.csv", "x,y,sigma", places)
    flux = (1, 0.5)
    for goal in ([], ["-design_prediction", "0"]):
        summary = run(STRAIGHT, "-design_file", "places.csv", "-design_count", "4", *goal, ranks=1 + bool(goal))
        covariance, left = [[1, 0], [0, 1]], dict(enumerate(places))
        for x, *_ in DATA:
            covariance = measure(covariance, sensitivity(x), 0.1)
        for k, row in enumerate(summary["design_rows"]):
            gains = {i: math.log1p(variance(covariance, sensitivity(x)) / s**2) / 2 for i, (x, _, s) in left.items()}
            after = {i: variance(measure(covariance, sensitivity(x), s), flux) for i, (x, _, s) in left.items()}
            assert row == (min(after, key=after.get) if goal else max(gains, key=gains.get))
            close(summary["design_information_gain"][k], gains[row], 1e-5)
            if goal:
                close(summary["design_prediction_std"][k], math.sqrt(after[row]), 1e-5)
            elif not k:
                all_close(column("out/design.csv", "worth"), gains.values(), 1e-4)
            x, _, sigma = left.pop(row)
            covariance = measure(covariance, sensitivity(x), sigma)
        assert summary["design_solves"] < 80


def test_design_reference():
    """The values are those of an independent dense code."""
    case = json.loads((HERE / "data/pumping.json").read_text())
    options = [HERE / "data" / word if word.endswith(".csv") else word for word in case["options"].split()]
    got = run(PROBLEMS / "pumping.yaml", *options, "-design_file", HERE / "data" / case["asked"])
    assert got["design_rows"] == case["design"]["design_rows"]
    all_close(got["design_information_gain"], case["design"]["design_information_gain"], 0.01)


def test_design_in_time():
    """The design's sweeps forward must agree with the sweeps back of the predictions."""
    text = FIELD.replace("physics: diffusion", "physics: transient_diffusion\nts: {time_step: 0.1, max_time: 0.5}")
    text = re.sub(r"prior: (.*)", r"parameters: [k: \1, s: {kind: scalar, mean: 0, std: 0.3}]", text)
    write_table("places.csv", "time,x,y", [(0.1 * t, 0.4 * x, 0.3) for t in (1, 3, 5) for x in (1, 2, 3, 4)])
    summary = run(text, "-design_file", "places.csv", "-predict_file", "places.csv", "-laplace_gauss_newton")
    deviations = column("out/predictions.csv", "posterior_std")
    assert summary["design_rows"][0] == deviations.index(max(deviations))
    close(summary["design_information_gain"][0], math.log1p((max(deviations) / 0.01) ** 2) / 2, 0.02)


def test_noise():
    """The evidence of a linear model is a product of the densities of each datum, given those before it."""
    data = [(0.05 * k, 0.5, dot(sensitivity(0.05 * k), (0.7, -0.4)) + 0.02 * math.sin(k * k)) for k in range(1, 40)]
    write_table("data.csv", "x,y,value", data)

    def evidence(sigma):
        covariance, mean, total = [[1, 0], [0, 1]], [0, 0], 0
        for x, _, value in data:
            row = sensitivity(x)
            spread, residual = variance(covariance, row) + sigma**2, value - dot(row, mean)
            total -= (residual**2 / spread + math.log(spread)) / 2
            mean = [m + dot(line, row) * residual / spread for m, line in zip(mean, covariance, strict=True)]
            covariance = measure(covariance, row, sigma)
        return total

    best = max((0.005 * 1.005**k for k in range(400)), key=evidence)
    error = 0.01 / math.sqrt(2 * evidence(best) - evidence(best * math.exp(0.01)) - evidence(best * math.exp(-0.01)))
    write_table("own.csv", "x,y,value,sigma", [(*row, 1e-4) for row in data])
    for options, given in ((["-obs_noise_std", "10"], 10), (["-obs_file", "own.csv"], 1e-4)):
        found = run(STRAIGHT, "-evidence_fit", "noise", *options)["hyperparameters"]["noise"]
        close(found["factor"] * given, best, error / 3)
        close(found["log_error"], error, 0.15)


def test_hyperparameters():
    """From a poor start, the fit finds those that made the data, and reports what it has given the model."""
    run(FIELD, "-state_degree", "1", ranks=1)
    shutil.copy("out/observations.csv", "data.csv")
    text = re.sub(r"prior:.*\n|synthetic_points.*\n", "", FIELD) + "obs_file: data.csv\nstate_degree: 1\n"
    text += "laplace_gauss_newton: true\n"
    poor = ["-prior_std", "2", "-prior_correlation_length", "0.4", "-obs_noise_std", "0.1"]
    summary = run(text, *poor, "-evidence_fit", "all", ranks=1)
    found = summary["hyperparameters"]
    for name, truth in (("variance", 0.25), ("length", 1), ("noise", 0.01)):
        assert abs(math.log(found[name]["value"] / truth)) < 3 * found[name]["log_error"] < 4
    names = {"variance": "-prior_variance", "length": "-prior_correlation_length", "noise": "-obs_noise_std"}
    given = [word for name, option in names.items() for word in (option, str(found[name]["value"]))]
    close(run(text, *given, ranks=1)["log_evidence"], summary["log_evidence"], 0, 0.02)


def test_mistakes():
    write_table("data.csv", "x,y,value", DATA)
    write_table("places.csv", "x,y", [(1, 0.5)])
    design = ["-design_file", "places.csv"]
    for cause, *options in [
        ("Unknown.* nuts.* hmc", "-mcmc", "-mcmc_type", "nuts"),
        ("nearest name is -mcmc_chains", "-mcmc", "-mcmc_chain", "2"),
        ("hmc needs the Laplace", "-mcmc", "-mcmc_type", "hmc", "-laplace", "0"),
        ("only 1 candidates", *design, "-design_count", "2"),
        ("there are 1 predictions", *design, "-design_prediction", "1"),
        ("give -design_file", "-design_count", "2"),
        ('not "nois"', "-evidence_fit", "nois"),
        ("No prior has", "-evidence_fit", "length"),
        ("at least 8", "-predict_samples", "2"),
    ]:
        refuses(cause, BENT, *options)


def test_files():
    """A second run replaces the files of the first, and a plain one removes them."""
    require("hdf5")
    write_table("data.csv", "x,y,value", DATA)
    write_table("places.csv", "x,y", [(0.1 * k, 0.5) for k in range(1, 20)])
    options = [
        *QUICK,
        "-mcmc_ess",
        "50",
        "-design_file",
        "places.csv",
        "-predict_file",
        "places.csv",
        "-predict_samples",
        "8",
    ]
    new = {"chains.csv", "chains.nc", "design.csv", "design.vtu"}
    for report in ([], ["-report"] if importlib.util.find_spec("matplotlib") else []):
        assert new < set(run(BENT, *options, *report, ranks=1)["files"])
    run(BENT, ranks=1)
    assert not new & {path.name for path in Path("out").iterdir()}


if __name__ == "__main__":
    workflow.main(globals())
