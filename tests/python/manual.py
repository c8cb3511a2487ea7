"""Finds the manual's examples and links. docs/architecture.md has the conventions."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from support import ROOT

FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def pages_in(root: Path) -> list[Path]:
    return [root / "README.md", *sorted(root.glob("docs/**/*.md"))]


PAGES = pages_in(ROOT)


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    mark: str  # The word after the language.
    text: str

    @property
    def file(self) -> str:
        return self.mark.removeprefix("file=") if self.mark.startswith("file=") else ""

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"


def examples_of(page: Path) -> list[Example]:
    text = page.read_text()
    examples = []
    for block in FENCE.finditer(text):
        language, _, mark = block[1].strip().partition(" ")
        line = text.count("\n", 0, block.start()) + 1
        examples.append(Example(page, line, language, mark, textwrap.dedent(block[2])))
    return examples


def anchors_of(page: Path) -> set[str]:
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    """The page's links to files or headings that do not exist. Links to the web are not tried."""
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken
