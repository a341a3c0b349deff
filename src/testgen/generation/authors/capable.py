"""Prompt a capable model: whole jobs, the real workspace, and ordinary pytest."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from testgen.assumptions import parse_assumptions
from testgen.generation.authors import witnesses
from testgen.generation.authors.base import DraftPlan, WantedTests, plain_plan
from testgen.generation.authors.calling import Caller
from testgen.generation.draft.growing import DraftPiece, GrowingDraft
from testgen.generation.facts import TaskFacts
from testgen.generation.templates import render
from testgen.models import Model, Request, Text, closed_schema, extract_code, extract_json
from testgen.support.config.generator import CATEGORIES, Category, GeneratorConfig
from testgen.support.errors import InputError
from testgen.support.markdown import find_fences
from testgen.vetting.review.packet import REPLY_SCHEMA, review_packet
from testgen.vetting.review.reply import Review, parse_review
from testgen.vetting.review.rounds import Round, UnderReview
from testgen.workspace import Change

_ONE_IN = 3
"""Of this many examples, one is held back from each witness."""
_TEST_CODE = re.compile(r"(?m)^(?:async def |def |class |import pytest$)")


_TEXT = {"type": "string"}
_PLAN_SCHEMA = closed_schema(
    entities={"type": "array", "items": closed_schema(name=_TEXT, description=_TEXT)},
    constraints={
        "type": "array",
        "items": closed_schema(
            id=_TEXT,
            description=_TEXT,
            applies_to={"type": "array", "items": _TEXT},
            category={"type": "string", "enum": list(CATEGORIES)},
        ),
    },
    criteria={"type": "array", "items": _TEXT},
    interface=_TEXT,
)


class CapableAuthor:
    wanted_witnesses = 2
    has_a_say_alone = True
    redrafts_for_cells = True

    def __init__(self, model: Model, caller: Caller, config: GeneratorConfig) -> None:
        self._model, self._caller, self._config = model, caller, config
        self._room = model.profile.prompt_chars

    def describe(self, facts: TaskFacts, tested: Sequence[str]) -> DraftPlan:
        problem = ""
        for _ in range(2):  # the second attempt is told what was wrong with the first
            request = self._request("describe", facts, tested=tested, problem=problem)
            if not (reply := self._caller.ask(self._model, replace(request, schema=_PLAN_SCHEMA))):
                return plain_plan(facts)
            try:
                return _read_plan(reply.content)
            except InputError as error:
                problem = "it was cut off, so be briefer" if reply.truncated else str(error)
        self._caller.warn("The model's assumptions could not be read, so the tests follow plain ones.")
        return plain_plan(facts)

    def witnesses(self, facts: TaskFacts, interface: str, earlier: int, count: int) -> list[Change]:
        numbers = range(earlier, earlier + count)
        requests = [self._witness_request(facts, interface, number) for number in numbers]
        replies = zip(numbers, self._caller.ask_all(self._model, requests), strict=True)
        texts = [(number, self._noting_cuts(text)) for number, found in replies for text in found]
        return witnesses.read_witnesses(texts, facts, self._caller)

    def is_independent(self, witness: Change, others: Sequence[Change], facts: TaskFacts) -> bool:
        """An easy task has one natural solution, and a data file has one right content."""
        return True

    def draft(
        self, facts: TaskFacts, plan: DraftPlan, draft: GrowingDraft, assignments: Sequence[WantedTests]
    ) -> list[DraftPiece]:
        rules = {constraint.id: constraint.description for constraint in plan.assumptions.constraints}
        shared = {"assumptions": plan.assumptions, "rules": rules, "existing": list(draft.tests)}
        shared["drafting"] = [job.category for job in assignments]
        requests = [
            replace(self._request("draft", facts, job=job, **shared), seed=job.number) for job in assignments
        ]
        replies = zip(assignments, self._caller.ask_all(self._model, requests), strict=True)
        return [
            DraftPiece(job.category, _finished_code(self._noting_cuts(text)), job.most)
            for job, texts in replies
            for text in texts
        ]

    def reflect(self, facts: TaskFacts, under_review: UnderReview, survivors: Sequence[str]) -> str:
        instruction = self._config.reflection_prompt
        request = self._request(
            "reflect", facts, under_review=under_review, survivors=survivors, ask=instruction
        )
        reply = self._caller.ask(self._model, request)
        return reply.content.rpartition("</think>")[2].strip() if reply else ""

    def review(
        self, facts: TaskFacts, under_review: UnderReview, earlier: Sequence[Round], survivors: Sequence[str]
    ) -> Review | None:
        packet = review_packet(under_review, earlier, survivors, self._room)
        config = self._config
        request = Request(packet, temperature=config.temperature, max_tokens=config.max_tokens)
        reply = self._caller.ask(self._model, replace(request, schema=REPLY_SCHEMA))
        return parse_review(reply.content) if reply else None

    def _witness_request(self, facts: TaskFacts, interface: str, number: int) -> Request:
        enough = len(facts.examples) >= _ONE_IN
        held_back = facts.examples[number % _ONE_IN :: _ONE_IN] if enough else ()
        shown = replace(facts, description=witnesses.without_examples(facts.description, held_back)[0])
        request = self._request("witness", shown, interface=interface, number=number)
        return replace(request, temperature=witnesses.TEMPERATURE, seed=number)

    def _request(self, template: str, facts: TaskFacts, **values: object) -> Request:
        config = self._config
        workspace = facts.workspace(int(self._room * config.environment_weight))
        prompt = render(f"capable/{template}", facts=facts, workspace=workspace, **values)
        return Request(prompt, temperature=config.temperature, max_tokens=config.max_tokens)

    def _noting_cuts(self, text: Text) -> Text:
        if text.truncated:
            limit = self._config.max_tokens
            self._caller.warn(f"A reply was cut off at {limit:,} tokens. Raise the setting max_tokens.")
        return text


def _read_plan(reply: str) -> DraftPlan:
    found = extract_json(reply)
    record: dict[str, Any] = found if isinstance(found, dict) and "### " not in reply[:200] else {}
    try:
        assumptions = parse_assumptions(json.dumps(record) if record else reply, "the reply")
    except InputError:
        assumptions = parse_assumptions(reply, "the reply")  # the JSON may be a mere example in Markdown
    listed = record.get("constraints")
    categories: dict[str, Category] = {
        str(entry.get("id")): entry["category"]
        for entry in (listed if isinstance(listed, list) else ())
        if isinstance(entry, dict) and entry.get("category") in CATEGORIES
    }
    return DraftPlan(assumptions, categories)


def _finished_code(text: Text) -> str:
    """A test that was cut off may parse and still lack its checks."""
    code = _all_code(text.content)
    last = max(0, *(code.rfind(f"\n\n{opening}") for opening in ("def ", "async def ", "class ", "@")))
    return code[:last] if text.truncated else code


def _all_code(reply: str) -> str:
    """Tests may come in several blocks with prose between. A block that only shows usage is left out."""
    best = extract_code(reply)
    answer = reply.rpartition("</think>")[2]
    blocks = [f.body.strip("\n").rstrip() for f in find_fences(answer) if _TEST_CODE.search(f.body)]
    return "\n\n\n".join(blocks) + "\n" if best.rstrip() in blocks else best
