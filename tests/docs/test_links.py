import re
from urllib.parse import unquote

import pytest
from support import manual
from support.components import REPOSITORY
from support.parsers import ENTRY_POINTS

from kuntur.model.states import Phase
from kuntur.model.waits import Cause


def links_of(page):
    """Each link within the project, as its file and its anchor."""
    for span in manual.spans_of(page):
        target = span.attrs.get("href") or span.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = unquote(target).partition("#")
            yield ((REPOSITORY / page).parent / path).resolve() if path else REPOSITORY / page, anchor


def anchors_of(path):
    tokens = manual.tokens_of(path.relative_to(REPOSITORY).as_posix())
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", manual.PAGES)
def test_each_link_leads_to_one_place(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchors_of(path).count(anchor) != 1)
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(REPOSITORY.glob("docs/**/*.md")) - {path for path, _ in links_of("README.md")} == set()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/reference/commands.md", ENTRY_POINTS),
        ("docs/jobs.md", Phase),
        ("docs/troubleshooting.md", Cause),
    ],
    ids=["commands", "phases", "causes"],
)
def test_a_list_is_complete(page, names):
    assert [name for name in names if f"`{name}`" not in manual.text_of(page)] == []
