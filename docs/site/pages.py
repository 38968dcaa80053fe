"""MkDocs' hooks. They add the pages that lie outside docs/, and the sources to which the manual links."""

from __future__ import annotations

import json
import os
import posixpath
import re
import runpy
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")
# By their places in the checkout.
MOVED = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"} | {
    f"tutorials/python/{path.name}": f"notebooks/{path.stem}.md" for path in (ROOT / "tutorials/python").glob("*.ipynb")
}


def read_notebook(text: str) -> str:
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    return "\n\n".join(f"```python\n{source}\n```" if kind == "code" else source for kind, source in cells)


def move_links(text: str, origin: str, page: str, sources: set[str]) -> str:
    """Links are written for the checkout. Those to a source file get a page that shows it."""

    def move(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link[0]))
        if target in MOVED or target.startswith("docs/"):
            target = MOVED.get(target, target.removeprefix("docs/"))
        else:
            sources.add(target)
            target = f"source/{target}.md"
        return os.path.relpath(target, posixpath.dirname(page) or ".")

    return LINK.sub(move, text)


def on_files(files: Any, config: Any) -> Any:
    reference = runpy.run_path(str(Path(__file__).with_name("reference.py")))
    pages = {
        "reference/options.md": reference["write_options_reference"](),
        "reference/c.md": reference["write_c_reference"](),
        "reference/python.md": "# The Python package\n\n::: fathom\n    options: {show_root_heading: false}\n",
    }
    origins = MOVED | {f"docs/{file.src_uri}": file.src_uri for file in files.documentation_pages()}
    sources: set[str] = set()
    for origin, page in origins.items():
        text = (ROOT / origin).read_text(encoding="utf-8")
        pages[page] = move_links(read_notebook(text) if origin.endswith(".ipynb") else text, origin, page, sources)
    for path in map(Path, sources):
        listing = "".join(f"{file.name}\n" for file in sorted((ROOT / path).glob("*")))  # of a folder
        text = listing or (ROOT / path).read_text(encoding="utf-8")
        pages[f"source/{path}.md"] = f"# `{path}`\n\n````{path.suffix[1:]}\n{text}````\n"
    for page, text in pages.items():
        if earlier := files.get_file_from_path(page):
            files.remove(earlier)
        files.append(File.generated(config, page, content=text))
    return files
