"""The project's Markdown, as tests read it. CONTRIBUTING.md says how an example is marked."""

import re
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from support.components import REPOSITORY

PAGES = [
    path.relative_to(REPOSITORY).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in sorted(REPOSITORY.glob(pattern))
]


class Example(NamedTuple):
    page: str
    line: int
    language: str
    marks: list[str]
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file_name(self):
        return next((mark for mark in self.marks if "." in mark), f"example.{self.language}")

    def dialogue(self):
        """A console's commands, each with the lines that it is shown to print."""
        _, *parts = re.split(r"(?m)^(?:\$|\w+#) (.*)\n", self.text)
        return list(zip(parts[::2], map(str.splitlines, parts[1::2]), strict=True))


def text_of(page):
    return (REPOSITORY / page).read_text()


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def spans_of(page):
    """What is within its paragraphs, headings and cells."""
    return [span for token in tokens_of(page) for span in token.children or ()]


def examples_of(page):
    fences = [(token, token.info.split() or [""]) for token in tokens_of(page) if token.type == "fence"]
    return [Example(page, token.map[0] + 1, info[0], info[1:], token.content) for token, info in fences]


def example(page, words):
    """The text of the page's one example that has these words."""
    [found] = [each.text for each in examples_of(page) if words in each.text]
    return found
