"""files.py CASE BUILD: what the tutorials do to files that are already there, and to mistaken options."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import workflow
from workflow import HERE, TUTORIALS, launch, refuses, require, strict_json

SMALL = ["-dm_plex_box_faces", "4,4"]
MEASURED = TUTORIALS / "data/square_obs.csv"
GOOD = [*SMALL, "-obs_file", MEASURED]
FOREIGN, INPUT = "not a file that Fathom wrote", "is an input of this run"


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def runs(*options, ranks=1, status=0, program="subsurface"):
    code, text = launch(ranks, options, program=f"tutorials/{program}")
    assert bool(code) == bool(status)
    return text


def spares(cause, *options, ranks=1):
    before = snapshot()
    refuses(cause, *options, ranks=ranks)
    assert snapshot() == before


def test_inputs():
    shutil.copy(MEASURED, "observations.csv")
    spares(INPUT, *SMALL, "-obs_file", "observations.csv", "-output_dir", ".", ranks=2)
    spares(FOREIGN, *SMALL, "-output_dir", ".")
    Path("run.opts").write_text("-obs_noise_std 0.02\n")
    spares(FOREIGN, *GOOD, "-options_file", "run.opts", "-summary_file", "./run.opts")
    Path("linked").mkdir()
    Path("linked/history.csv").symlink_to("../run.opts")
    spares(FOREIGN, *GOOD, "-output_dir", "linked")
    Path("notes.json.partial").write_text("notes")
    spares(FOREIGN, *GOOD, "-summary_file", "notes.json")
    spares("one of the files of -output_dir", *GOOD, "-output_dir", "out", "-summary_file", "linked/../out/history.csv")

    # Fathom's own table is safe as an input under another name, as a copy, and once it has been edited.
    runs(*GOOD, "-output_dir", "out")
    spares("another -output_dir", *GOOD, "-output_dir", "other", "-summary_file", "out/summary.json")
    Path("nowhere.json").symlink_to("absent/s.json")
    spares("Cannot write", *GOOD, "-summary_file", "nowhere.json")
    os.link("out/observations.csv", "hard.csv")
    spares(INPUT, *SMALL, "-obs_file", "hard.csv", "-output_dir", "out")
    shutil.copy("out/observations.csv", "observations.csv")
    spares(FOREIGN, *SMALL, "-output_dir", ".")
    with open("out/observations.csv", "a") as file:
        file.write("0.5,0.5,0.5,0\n")
    spares(FOREIGN, *SMALL, "-output_dir", "out")


def test_checkpoint_paths():
    require("hdf5")
    shutil.copy(MEASURED, "data.csv")
    spares(INPUT, *SMALL, "-obs_file", "data.csv", "-checkpoint_file", "./data.csv")
    spares(FOREIGN, *GOOD, "-checkpoint_file", "data.csv")
    spares("would replace the checkpoint", *GOOD, "-checkpoint_file", "c.h5", "-summary_file", "./c.h5")
    shutil.copy(HERE / "data/format_999.h5", "field.h5")
    spares(FOREIGN, *GOOD, "-checkpoint_file", "field.h5", ranks=2)
    shutil.copy(HERE / "data/checkpoint_v1.h5", "c.h5")
    mean = ["-prior_mean_file", "c.h5", "-prior_mean_name", "parameter"]
    spares(INPUT, *workflow.SQUARE_DATA, *mean, "-checkpoint_file", "c.h5")


def test_earlier_results():
    paths = ["-output_dir", "out", "-summary_file", "s.json"]
    runs(*SMALL, *paths, "-laplace_rank", "3")
    assert strict_json("s.json")["synthetic"] and strict_json("s.json")["synthetic_observations"] == 100
    Path("out/notes.txt").write_text("mine")
    Path("out/state_3.csv").write_text("mine")
    shutil.copy("out/state.vtu", "out/state_1.vtu")
    before = snapshot()
    for ranks, failure in enumerate((["-prior_mean", "1000"], ["-tao_max_it", "1"]), 1):
        assert "are kept" in runs(*GOOD, *paths, *failure, ranks=ranks, status=1)
        assert before.items() <= snapshot().items()
        assert not strict_json("s.json.unfinished")["converged"]
        assert sorted(strict_json("out/unfinished/summary.json")["files"]) == sorted(os.listdir("out/unfinished"))
    # A summary without checksums is one of version 0.1.
    Path("out/summary.json").write_text(re.sub(r',\n "checksums": .*', "", Path("out/summary.json").read_text()))
    runs(*GOOD, *paths)
    summary = strict_json("out/summary.json")
    assert not summary["synthetic"] and "spectrum.csv" not in summary["files"]
    assert sorted(os.listdir("out")) == sorted([*summary["files"], "notes.txt", "state_3.csv"])
    assert sorted(os.listdir()) == ["out", "s.json"]


def test_earlier_checkpoint():
    require("hdf5")
    paths = ["-output_dir", "out", "-checkpoint_file", "c.h5"]
    runs(*GOOD, *paths)
    before = snapshot()
    other = [*GOOD, *paths, "-obs_noise_std", "0.005"]
    runs(*other, "-resume_file", "c.h5", "-tao_max_funcs", "1", status=1)
    runs(*other, "-tao_max_it", "2", status=1)
    assert before.items() <= snapshot().items()
    text = runs(*other, "-resume_file", "c.h5", ranks=2)
    assert "Resuming after step 2 of c.h5.unfinished" in text and "first guess" not in text
    assert sorted(os.listdir()) == ["c.h5", "out"]
    steps = strict_json("out/summary.json")["newton_iterations"]
    text = runs(*other, "-resume_file", "c.h5")
    assert f"Resuming after step {steps} of c.h5\n" in text and "first guess" not in text


def test_unknown_options():
    for program, words, cause in [
        ("subsurface", "-obs_fiel F", "nearest name is -obs_file;"),
        ("subsurface", "-obs_file=F", "follows a space: -obs_file F"),
        ("subsurface", "F", 'word "F" on the command line'),
        ("subsurface", "-laplace_rnak 3", "nearest name is -laplace_rank;"),
        ("subsurface", "-ksp_rtol 1e-9", "nearest name is -state_ksp_rtol;"),
        ("subsurface", "-state_pmg_corse_pc_type lu", "nearest name is -state_pmg_coarse_pc_type;"),
        ("subsurface", "-prior_pc_gmg_smoother_step 2", "nearest name is -prior_pc_gmg_smoother_steps;"),
        ("subsurface", "-obs_filename F", "nearest name is -obs_file;"),
        ("subsurface", "-data F", "Unknown option -data"),
        ("subsurface", "-petscspace_degree 3", "nearest name is -state_petscspace_degree;"),
        ("subsurface", "-log_veiw", "nearest name is -log_view;"),
        ("forward", "-state_ksp_rtol 1e-9", "Unknown option -state_ksp_rtol"),
    ]:
        text = runs(*SMALL, *words.split(), status=1, program=program)
        assert cause in text and "Made" not in text and not os.listdir()
    assert "-obs_columns" in runs(*SMALL, "-help") and not os.listdir()
    os.environ["PETSC_OPTIONS"] = "-dm_vec_type standard -malloc_dump -log_view :log.txt"
    late = "-state_pmg_coarse_pc_type bjacobi -state_pmg_coarse_sub_pc_factor_levels 2 -prior_mass_ksp_rtol 1e-12"
    late += " -coarse_tao_max_it 30 -tao_rsncg_ksp_max_it 90 -prior_pc_gmg_smoother_steps 2 -study_view -tao_view"
    assert "unused" not in runs(*workflow.SQUARE_DATA, "-model_coarse_limit", "0", *late.split())


def test_mixed_data():
    options = ["-dm_plex_filename", TUTORIALS / "data/plate.msh", "-x_obs_file", TUTORIALS / "data/plate_x.csv"]
    assert "Give -y_obs_file too" in runs(*options, status=1, program="modulus", ranks=2)
    assert "nearest name is -x_obs_file;" in runs(*options[:2], "-obs_file", "F", status=1, program="modulus")
    runs(*options, "-synthetic_mix", "-tao_max_it", "1", "-summary_file", "s.json", status=1, program="modulus")
    summary = strict_json("s.json")
    assert (summary["observations"], summary["synthetic_observations"]) == (300, 100)


def test_picture():
    if subprocess.run([sys.executable, "-c", "import matplotlib"], capture_output=True).returncode:
        sys.exit(workflow.SKIPPED)

    def draw(*options):
        return subprocess.run(
            [sys.executable, TUTORIALS / "report.py", "out", *options], capture_output=True, text=True
        )

    runs(*SMALL, "-output_dir", "out")
    Path("mine.svg").write_text("<svg/>")
    assert FOREIGN in draw("-o", "mine.svg").stderr and Path("mine.svg").read_text() == "<svg/>"
    assert not any(draw(*options).returncode for options in ([], ["-o", "r.svg"], ["-o", "r.svg"]))
    assert "SYNTHETIC DATA" in Path("r.svg").read_text()
    runs(*GOOD, "-output_dir", "out")
    assert not Path("out/report.png").exists()


if __name__ == "__main__":
    workflow.main(globals())
