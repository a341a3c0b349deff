"""What can be checked without running a page: its commands parse, its flags exist and its links lead somewhere."""

import json
import re
from urllib.parse import unquote

import pytest

from testgen.assumptions import expand, parse_assumptions
from tests.docs.exceptions import NOT_RUN, STAND_INS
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


def test_every_exception_is_still_needed():
    texts = [step.text for page in PAGES for step in steps(page)]
    assert [start for start in NOT_RUN if not any(text.startswith(start) for text in texts)] == []
    assert [pattern for pattern in STAND_INS if not any(re.search(pattern, text) for text in texts)] == []


def test_the_scaffold_on_the_page_comes_from_the_assumptions_on_the_page():
    blocks = dict(FENCE.findall(read("docs/assumptions.md")))
    assert blocks["python"] in expand(parse_assumptions(blocks["markdown"], "the page"))
