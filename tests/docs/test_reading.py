"""What can be checked without running a page: its commands parse, its flags exist and its links lead somewhere."""

import json
import re
from urllib.parse import unquote

import pytest

from testgen.assumptions import expand, parse_assumptions
from tests.docs.exceptions import NOT_RUN, SCRIPTED, STAND_INS
from tests.docs.pages import FENCE, PAGES, ROOT, calls_of_testgen, read, steps
from tests.support.commands import commands, parse

# The skill, the subagents and the slash commands tell an agent what to type.
FOR_AGENTS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("src/testgen/install/plugin/**/*.md"))


def prose(page):
    return FENCE.sub("", read(page))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_every_block_parses_even_if_it_is_not_run(page):
    for step in steps(page):
        if step.language == "python":
            compile(step.text, page, "exec")
        else:
            for words in calls_of_testgen(step.text):
                parse(words)
    for language, block in FENCE.findall(read(page)):
        assert language != "json" or json.loads(block)


@pytest.mark.parametrize("page", PAGES + FOR_AGENTS)
def test_commands_and_flags_in_the_prose_exist(page):
    for span in re.findall(r"`(testgen [^`]+)`", prose(page)):
        words = span.split()[1:]
        path = max((path for path in commands() if tuple(words[: len(path)]) == path), key=len)
        assert path or not words[0].islower() or words[0].startswith("-") or words[0] == "help", span
        flags = {flag for each in commands()[path].params for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", span.partition(" | ")[0])) <= flags | {"--help"}, span


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        file, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_source_paths_exist(page):
    """In the architecture, a path is relative to the package unless it begins with a folder of the repository."""
    spans = re.findall(r"`([\w./-]+)`", prose(page))
    paths = [ROOT / span for span in spans if re.match(r"src/testgen/|tests/\w+/|examples/", span)]
    if page == "docs/architecture.md":
        inner = [
            s for s in spans if re.fullmatch(r"[a-z][\w/]*(/|\.py|\.sql)", s) and not (ROOT / s).exists()
        ]
        paths += [ROOT / "src/testgen" / span for span in inner]
    assert [path for path in paths if not path.exists()] == []


@pytest.mark.parametrize(("page", "script"), SCRIPTED.items())
def test_a_page_that_is_not_run_shows_the_commands_of_its_script(page, script):
    lines = re.findall(r"^(?:show|fails) (.*)", re.sub(r" *\\\n\s*", " ", read(script)), re.M)
    assert [step.text for step in steps(page) if not step.text.startswith("make ")] == lines


def test_every_exception_is_still_needed():
    texts = [step.text for page in PAGES for step in steps(page)]
    assert [start for start in NOT_RUN if not any(text.startswith(start) for text in texts)] == []
    assert [pattern for pattern in STAND_INS if not any(re.search(pattern, text) for text in texts)] == []


def test_the_scaffold_on_the_page_comes_from_the_assumptions_on_the_page():
    blocks = dict(FENCE.findall(read("docs/assumptions.md")))
    assert blocks["python"] in expand(parse_assumptions(blocks["markdown"], "the page"))
