"""What the tests need to know of the manual's Markdown."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    section: str  # the anchor of the heading above it


def prose(text):
    return FENCE.sub("", text)


@cache
def anchors(text):
    """The anchors of the headings, in order, as GitHub makes them."""
    found = []
    for heading in HEADING.findall(prose(text)):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        anchor = name = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{name}-{repeats}"
        found.append(anchor)
    return found


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(fence[1], fence[2], anchors(text[: fence.start()])[-1])
        for fence in FENCE.finditer(text)
    ]
