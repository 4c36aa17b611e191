"""Checks the links of every Markdown file, and the manual against the public headers."""

import re
import sys

from markdown import MANUAL, ROOT, anchors, prose

HEADERS = [*ROOT.glob("include/memseam/*.h"), *ROOT.glob("integrations/*/include/memseam/*.h")]
NAME = re.compile(r"\b(?:seam|SEAM)_\w+")
# The line before a function's declaration, and its name.
DECLARATION = re.compile(r"^(.*)\n(?!typedef|static)(?=\w[^;={}\n]*?\b(seam_\w+)\()", re.MULTILINE)


def read(path):
    return path.read_text(encoding="utf-8")


def markdown_files():
    yield from ROOT.glob("*.md")
    for folder in ROOT.iterdir():
        is_made = folder.name.startswith((".", "build")) or (folder / "CMakeCache.txt").exists()
        if folder.is_dir() and not is_made and not (folder / "pyvenv.cfg").exists():
            yield from (page for page in folder.rglob("*.md") if ".build" not in page.parts)


def check_links():
    for page in markdown_files():
        text = re.sub(r"`[^`\n]*`", "", prose(read(page)))
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists():
                yield page, f"the link {link} leads to no file"
            elif anchor and target.suffix == ".md" and anchor not in anchors(read(target)):
                yield page, f"the link {link} leads to no heading"
    contents = read(MANUAL[0]).split("## Manual")[1]
    for page in MANUAL[1:]:
        if f"(docs/{page.name})" not in contents:
            yield page, "it is not in the README's table of pages"


def check_functions():
    named = set(re.findall(r"\w+", " ".join(map(read, MANUAL))))
    for header in HEADERS:
        declarations = DECLARATION.findall(read(header))
        exported = len(re.findall(r"^SEAM_API", read(header), re.MULTILINE))
        if len(declarations) < exported:
            yield header, f"this test sees only {len(declarations)} of its {exported} functions"
        for before, function in declarations:
            if not before.startswith("//"):
                yield header, f"{function} has no comment of its own"
            if function not in named:
                yield header, f"{function} is named on no page"


def check_names():
    sources = [*ROOT.glob("include/**/*.h*"), *ROOT.glob("integrations/*/include/**/*.h*")]
    known = set(NAME.findall(" ".join(map(read, sources))))
    for page in MANUAL:
        for name in set(NAME.findall(read(page))) - known:
            # A name that ends in an underscore stands for all that start with it.
            if not (name.endswith("_") and any(other.startswith(name) for other in known)):
                yield page, f"{name} is in no header"


faults = [*check_links(), *check_functions(), *check_names()]
for path, fault in faults:
    print(f"{path.relative_to(ROOT)}: {fault}")
print(f"{len(faults)} faults in {len(MANUAL)} pages and {len(HEADERS)} headers")
sys.exit(bool(faults))
