"""verdict.py CASE BUILD: what the tutorials say of the point at which their search ends."""

import math
from itertools import pairwise

import workflow
from workflow import SQUARE_DATA, close, launch, solve, strict_json, table

MISFIT = "the model does not fit the data"


def test_poor_start():
    for ranks, method in ((2, "rsncg"), (1, "nls"), (1, "ntr"), (1, "ntl")):
        options = ["-prior_mean", "-6", "-tao_type", method, "-summary_file", "s.json", "-output_dir", "none"]
        code, text = launch(ranks, options, program="tutorials/robin")
        got = strict_json("s.json")
        assert not code and got["converged"] and got["decrement"] <= 1e-4
        close(got["cost"], 160.81392, 0, 2e-4)
        assert not got["fits_data"] and MISFIT in text and "prior" in text


def test_precise_data():
    # The gradient has fallen by 1e-6 where the costs are still 82 and 347160.
    for noise, least in (("1e-6", 41.83665), ("1e-8", 42.17729)):
        got = solve(1, "-obs_noise_std", noise)
        close(got["cost"], least, 0, 3e-4)
        assert got["fits_data"]


def check_steps(event, *options):
    """The search that chooses this way to its steps ends where the classical one does, with cheap last steps."""
    expected = solve(1, *options, "-tao_rsncg_recycled_pairs", "0", "-tao_rsncg_globalization", "trust_region")
    for ranks in (1, 2):
        got = solve(ranks, *options, "-log_view", "-info", ":vec")
        if "PETSc has no MUMPS" in got["text"] and event == "ModelFactor":
            return
        products = [
            after["hessian_applications"] - row["hessian_applications"]
            for row, after in pairwise(table("out/history.csv"))
        ]

        assert event in got["text"] and products[-1] < max(products) / 4
        close(got["cost"], expected["cost"], 0, 3e-4)
        assert got["decrement"] <= 1e-4


def test_steps_in_the_data():
    mesh = ["-dm_plex_box_faces", "6,6", "-dm_refine_hierarchy", "2"]
    check_steps("SearchDataCov", *mesh, "-synthetic_points", "150", "-obs_noise_std", "5e-4")


def test_steps_by_factors():
    mesh = ["-dm_plex_box_faces", "5,5", "-dm_refine_hierarchy", "2"]
    check_steps("ModelFactor", *mesh, "-synthetic_points", "3000", "-obs_noise_std", "2e-4")


def test_other_optimizers():
    options = ["-dm_plex_box_faces", "6,6", "-synthetic_points", "30"]
    least = solve(1, *options, "-tao_gttol", "1e-10")["cost"]
    for method in ("nls", "ntr", "ntl", "lmvm"):
        close(solve(1, *options, "-tao_type", method)["cost"], least, 0, 1e-4)


def test_residual():
    got = solve(2, *SQUARE_DATA)
    rows = table("out/observations.csv")
    residual = math.sqrt(sum((row["value"] - row["predicted"]) ** 2 for row in rows) / len(rows)) / 0.01
    close(got["residual_sigmas"], residual, 1e-6)
    assert got["fits_data"] and f"residual {residual:.3g} sigma" in got["text"] and MISFIT not in got["text"]


def test_wrong_noise():
    got = solve(1, *SQUARE_DATA, "-obs_noise_std", "0.001")
    assert got["residual_sigmas"] > 3 and not got["fits_data"] and MISFIT in got["text"]


if __name__ == "__main__":
    workflow.main(globals())
