"""Sphinx's settings for `make docs`.

The site's source folder is the root of the repository, so the Markdown's own links work in it. Each
public header is a page too, which Doxygen and Breathe make from its comments.
"""

import os
import re
from itertools import takewhile
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[2]

project = html_title = "memseam"
html_theme = "furo"
html_show_copyright = html_show_sphinx = html_copy_source = False
extensions = ["myst_parser", "breathe"]

root_doc = "README"
source_suffix = {".md": "markdown", ".h": "markdown"}
include_patterns = [
    "*.md",
    "docs",
    "docs/*.md",
    "include",
    "include/memseam",
    "include/memseam/*.h",
    "integrations",
    "integrations/*",
    "integrations/*/include",
    "integrations/*/include/memseam",
    "integrations/*/include/memseam/*.h",
]
# Sphinx walks every folder that is not excluded, and follows links, such as Wine's to /.
exclude_patterns = [
    path.name for path in ROOT.iterdir() if path.is_dir() and path.name not in include_patterns
]
myst_heading_anchors = 4
highlight_language = "text"
# Pygments lacks some of the kernel languages.
suppress_warnings = ["misc.highlighting_failure"]

breathe_projects = {project: os.environ["DOXYGEN_OUTPUT"] + "/xml"}
breathe_default_project = project
breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False

# What stands on a header's page for a line that starts with each pattern.
ENTRIES = {
    r"// -+ (.+?) -+$": "## {}",
    r"typedef struct (seam_\w+) {": "```{{doxygenstruct}} {}\n:members:\n:undoc-members:\n```",
    r"typedef .*?\b(seam_\w+)[;)]": "```{{doxygentypedef}} {}\n```",
    r"    (SEAM_\w+) = ": "```{{doxygenenumvalue}} {}\n```",
    r"#define (SEAM_(?!API|ANONYMOUS|MTL)\w+)": "```{{doxygendefine}} {}\n```",
    r"\w.*?\b(seam_\w+)\(": "```{{doxygenfunction}} {}\n```",
}


def header_page(name: str, code: str) -> str:
    """The header's opening comment, and then what it declares, in its own order."""
    opening = takewhile(lambda line: line.startswith("//"), code.splitlines())
    parts = [f"# {name}", "\n".join(line[3:] for line in opening)]
    for line in code.splitlines():
        entries = (
            entry.format(found[1])
            for pattern, entry in ENTRIES.items()
            if (found := re.match(pattern, line))
        )
        parts.append(next(entries, ""))
    return "\n\n".join(dict.fromkeys(parts))


def toctree(caption: str, pages: list[str]) -> str:
    return "\n".join(
        ["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```", ""]
    )


def menu(readme: str, pages: set[str]) -> str:
    """The site's menu: the README's table of pages, and then the headers."""
    text = ""
    for part, links in re.findall(
        r"^\| (.+?) \| (\[.+) \|$", readme.split("## Manual")[1], re.MULTILINE
    ):
        text += toctree(part, re.findall(r"\]\((.+?)\.md\)", links))
    headers = sorted(page for page in pages if "include/" in page)
    return text + toctree("Headers", headers)


def prepare(app: Sphinx, page: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(page))
    if path.suffix == ".h":
        source[0] = header_page(path.name, source[0])
        return

    # A file that is no page becomes a download, but a site has nothing to show for a folder.
    def relink(link: re.Match[str]) -> str:
        target = (path.parent / link[2]).resolve()
        if app.env.path2doc(target) in app.env.found_docs:
            return link[0]
        return link[1] if target.is_dir() else f"[{link[1]}](path:{link[2]})"

    source[0] = re.sub(r"(?<!!)\[([^]`\n]+|`[^`]+`)\]\(([^)#:]+)(#[^)]*)?\)", relink, source[0])
    if page == root_doc:
        source[0] += menu(source[0], app.env.found_docs)


def add_index(app: Sphinx, error: Exception | None) -> None:
    if not error:
        (app.outdir / "index.html").write_bytes((app.outdir / "README.html").read_bytes())


def setup(app: Sphinx) -> None:
    app.connect("source-read", prepare)
    app.connect("build-finished", add_index)
