"""The reference pages, from the manual pages in the C source and from its calls that read options."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("include", "src", "mat", "pc", "tao")
PAGE = re.compile(r"^/\*(?:@C?|MC|[EJS])\n(.*?)^(?:@\*/\n([^{]*)\{|[MEJS]\*/)", re.MULTILINE | re.DOTALL)
ITEM = re.compile(r"^[-+.] (.+?) +- (.*(?:\n {3,}\S.*)*)", re.MULTILINE)
HEADING = re.compile(r"^  ([A-Z][a-z]+(?: [A-Z][a-z]+)*):$", re.MULTILINE)
CALL = re.compile(r'PetscOptions\w+\(\s*(?:OptionName\(cycle, )?"([-\w]+)"(?:, &name\))?,\s*"([^"]+)",\s*"(\w+)"')
READ = re.compile(r'(?:PetscOptions(?:Get\w+|FindPair|HasName)|ViewFromOptions|FromOption|ReadOption)\([^;"]*"(-\w+)"')
BOOMERAMG = re.compile(r'^  \{AMG_\w+, +\d+, "(\w+)",.*"(.+)"\},$', re.MULTILINE)
PETSCS_OWN = re.compile(r"-(dm_|ksp_type|pc_type|pc_mg_|tao_max_it|use_gpu_aware_mpi|ts_theta_endpoint)")


@dataclass
class Page:
    name: str
    summary: str
    body: str
    declaration: str


def read_sources() -> Iterator[str]:
    for path in sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]*")):
        yield path.read_text(encoding="utf-8")


def read_pages() -> dict[str, Page]:
    pages = {}
    for text, declaration in (found for source in read_sources() for found in PAGE.findall(source)):
        head, _, body = text.partition("\n\n")
        name, summary = re.split(r" +- +", " ".join(head.split()), maxsplit=1)
        pages[name] = Page(name, summary, body, declaration.strip())
    return dict(sorted(pages.items()))


def prose(text: str, pages: dict[str, Page], target: str = "") -> str:
    """Names in backquotes become links, and the rest stays text."""

    def convert(match: re.Match[str]) -> str:
        if not match[1]:
            return re.sub(r"([*_\[\]|])", r"\\\1", html.escape(match[0], quote=False))
        name = match[1].removesuffix("()")
        return f"[{match[0]}]({target}#{name})" if name in pages else match[0]

    return re.sub(r"`([^`]+)`|[^`]+", convert, " ".join(text.split()))


def write_paragraph(text: str, pages: dict[str, Page]) -> str:
    title = HEADING.match(text)
    head, text = (f"**{title[1]}**\n\n", text[title.end() + 1 :]) if title else ("", text)
    if items := ITEM.findall(text):
        return head + "\n".join(f"- `{name.strip('`')}`: {prose(meaning, pages)}" for name, meaning in items)
    return head + prose(text.replace(".seealso:", "See also"), pages)


def write_c_reference() -> str:
    pages = read_pages()
    parts = ["# The C interface", "Include `fathom.h`. After an installation, `man` shows these pages too."]
    for page in pages.values():
        parts += [f"## {page.name} {{#{page.name}}}", prose(page.summary, pages) + "."]
        parts += [f"```c\n{page.declaration}\n```"] * bool(page.declaration)
        for k, piece in enumerate(re.split(r"^\.v[be]\n", page.body, flags=re.MULTILINE)):
            parts += [f"```c\n{piece}```"] if k % 2 else [write_paragraph(p, pages) for p in piece.split("\n\n")]
    return "\n\n".join(parts)


def list_options(pages: dict[str, Page]) -> dict[str, tuple[str, str, str]]:
    """Return the arguments, the meaning and the page of each. An option that is read and not described is an error."""
    options = {}
    for page in pages.values():
        for paragraph in page.body.split("\n\n"):
            for usage, meaning in ITEM.findall(paragraph) if "Options Database Key" in paragraph else ():
                name, _, arguments = usage.partition(" ")
                if not name.endswith(","):  # a list only points to the pages of its options
                    options[name] = (arguments, meaning, page.name)

    def is_listed(name: str) -> bool:  # an object's prefix comes before the name
        return any(re.search(rf"[-_>]{name.lstrip('-')}$", listed) for listed in options)

    for name, meaning, setter in (found for source in read_sources() for found in CALL.findall(source)):
        if not is_listed(name):
            options[name if name[0] == "-" else f"-pc_{{pmg,gmg}}_{name}"] = ("", meaning, setter)
    for name, meaning in BOOMERAMG.findall((ROOT / "pc/amgsingle/parameters.c").read_text(encoding="utf-8")):
        options.setdefault(f"-pc_amgsingle_{name}", ("", meaning, "PCAMGSINGLE"))
    read = {name for source in read_sources() for name in READ.findall(source)}
    if missing := [name for name in read if not is_listed(name) and not PETSCS_OWN.match(name)]:
        raise ValueError(f"no manual page in the source has the options {', '.join(sorted(missing))}")
    return options


def write_options_reference() -> str:
    pages = read_pages()
    lines = [
        "# All options\n",
        "This list is made from the source. Each option is also a key of a [problem file](../problems.md#the-file) and "
        "a keyword in [Python](../python.md). PETSc's own options apply as well, and `fathom FILE -help all` prints "
        "the values that are in force.",
    ]
    group = ""
    for name, (arguments, meaning, page) in sorted(list_options(pages).items()):
        if group != (group := re.split(r"_", name.lstrip("-"))[0]):
            lines += [f"\n## {html.escape(group)}\n", "| Option | Meaning | Page |\n|---|---|---|"]
        usage = html.escape(f"{name} {arguments}".strip()).replace("|", "&#124;")
        cells = (prose(text, pages, "c.md") for text in (meaning[0].upper() + meaning[1:], f"`{page}`"))
        lines.append(f"| <code>{usage}</code> | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
