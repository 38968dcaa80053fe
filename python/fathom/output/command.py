"""Draw the report picture of an inversion from the directory that a FathomStudy wrote. See docs/output.md."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from matplotlib.figure import Figure

from .files import Files
from .report import draw

MARK = "Fathom's report.py"  # in the metadata of the pictures


def check_own(path: Path) -> None:
    """Refuse a file that Fathom did not write. Version 0.1 left no mark but 120 dots an inch on report.png."""
    earlier = path.read_bytes() if path.is_file() else b""
    unmarked = path.name == "report.png" and b"Matplotlib v" in earlier and b"pHYs\0\0\x12t" in earlier
    if earlier and MARK.encode() not in earlier and not unmarked:
        raise FileExistsError(f"refusing to replace {path}, which is not a file that Fathom wrote; move it, or use -o")


def save(figure: Figure, output: Path) -> None:
    """Replace an earlier picture only by a whole one."""
    target, kind = output.resolve(), output.suffix[1:].lower() or "png"
    metadata = {"Creator": MARK} if kind in ("png", "pdf", "svg", "ps", "eps") else None
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        figure.savefig(Path(folder, "picture"), format=kind, dpi=120, metadata=metadata)
        Path(folder, "picture").replace(target)


def plane(text: str) -> tuple[int, float]:
    axis, level = text.split("=")
    return ["x", "y", "z"].index(axis), float(level)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the -output_dir of a run")
    parser.add_argument("-o", "--output", type=Path, help="a .png, .pdf or .svg file; DIRECTORY/report.png by default")
    parser.add_argument("--slice", type=plane, action="append", default=[], help="a plane, as z=0.25; may be repeated")
    parser.add_argument("--component", type=int, default=0, help="of a parameter that has several")
    arguments = parser.parse_args()
    output = arguments.output or arguments.directory / "report.png"
    try:
        check_own(output)
        files = Files.load(arguments.directory, frames=False)
        save(draw(files, (), arguments.slice, arguments.component), output)
    except OSError as error:
        sys.exit(f"report.py: {error}")
    except (KeyError, ValueError, ElementTree.ParseError) as error:
        sys.exit(f"report.py: cannot draw {arguments.directory} as {output}: {type(error).__name__}: {error}")
    print(f"Wrote {output}")
