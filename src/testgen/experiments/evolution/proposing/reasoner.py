"""Ask a model for the next configuration to try, and fall back on a neighbour when it has none."""

from collections.abc import Mapping, Sequence
from typing import Any

from testgen.experiments.evolution.configs import PROMPTS, STEPS, spelled, values_of
from testgen.experiments.evolution.proposing.bounds import (
    Proposal,
    as_number,
    bounded,
    neighbours,
    stepped,
)
from testgen.experiments.evolution.proposing.briefing import Consultation
from testgen.generation.templates import fenced
from testgen.models import Model, Request, closed_schema, extract_json
from testgen.support.errors import BudgetError, ModelError
from testgen.support.templates import templates

_TEMPERATURE = 0.7
_MAX_REASONING = 1000
_SMALL_MENU = 10
_MEANINGS = {
    "precision_weight": "higher needs more agreement, so fewer wrong tests and fewer tests",
    "witnesses": "more confirm more tests, and cost tokens",
    "temperature": "higher drafts more varied tests",
    "max_tests_per_category": "the most tests drafted in a category",
    "min_tests_per_category": "a category with fewer is drafted again",
    "max_rounds_per_category": "the most rounds of drafting",
    "environment_weight": "how much of the workspace's files is shown",
    "anti_cheat_weight": "the effort spent on prohibitions",
    "target_comprehensiveness_score": "drafting stops here",
    "min_comprehensiveness_score": "a suite under it gets another round",
    "max_tokens": "the longest reply",
    "category_prompts": "the instruction for these tests",
    "anti_cheat_prompt": "the instruction on prohibitions",
    "reflection_prompt": "the instruction for finding what is missing",
    "category_order": "the order of drafting",
}


def propose(model: Model, asked: Consultation) -> Proposal:
    try:
        reply = _choose(model, asked) if model.profile.small else _ask(model, asked, "propose", 1500)
    except BudgetError:
        raise
    except ModelError as error:
        return _neighbour(asked, f"The meta-reasoner failed: {error}")
    wishes = reply.get("changes")
    reasoning = " ".join(str(reply.get("reasoning") or "").split())[:_MAX_REASONING]
    if str(reply.get("type")).lower() == "keep":
        kept = Proposal(asked.config, asked.config, reasoning)
        return kept if asked.may_keep else _neighbour(asked, "The meta-reasoner keeps proposing no change.")
    challenger, notes = bounded(
        asked.config, wishes if isinstance(wishes, dict) else {}, asked.allowed, asked.leak
    )
    if not asked.is_new(challenger):
        cause = "gave nothing usable" if challenger == asked.config else "proposed a change tried already"
        return _neighbour(asked, f"The meta-reasoner {cause}.", notes)
    expected = as_number(reply.get("expected_improvement"))
    in_range = expected is not None and abs(expected) <= 1
    return Proposal(asked.config, challenger, reasoning, expected if in_range else None, tuple(notes))


def _neighbour(asked: Consultation, cause: str, notes: Sequence[str] = ()) -> Proposal:
    if found := next(filter(asked.is_new, neighbours(asked.config, asked.allowed)), None):
        return Proposal(
            asked.config, found, cause, None, (*notes, "A neighbouring setting is tried instead.")
        )
    return Proposal(asked.config, asked.config, cause, None, (*notes, "Every neighbour has been tried."))


def _choose(model: Model, asked: Consultation) -> dict[str, Any]:
    """A small model picks from a menu of valid moves, and words a new prompt in a second call."""
    menu = _menu(asked)
    if not menu:
        return {}
    schema = closed_schema(
        reasoning={"type": "string", "maxLength": 240}, change={"type": "string", "enum": [*menu]}
    )
    reply = _ask(model, asked, "choose", 200, schema, moves={move: name for move, (name, _) in menu.items()})
    if (move := str(reply.get("change"))) not in menu:
        return reply
    name, value = menu[move]
    if name in PROMPTS:
        schema = closed_schema(instruction={"type": "string", "maxLength": 300})
        value = _ask(model, asked, "reword", 200, schema, old=value).get("instruction")
    return {"changes": {name: value}, "reasoning": reply.get("reasoning")}


def _menu(asked: Consultation) -> dict[str, tuple[str, Any]]:
    """From a move's name to its setting and the new number, or the old prompt."""
    steps = {
        f"{verb} {name}": (name, getattr(moved, name))
        for name in asked.allowed
        for verb, direction in (("raise", 1), ("lower", -1))
        if name in STEPS and (moved := stepped(asked.config, name, direction)) and asked.is_new(moved)
    }
    values = values_of(asked.config)
    rewordings = [(f"reword {name}", (name, values[name])) for name in asked.allowed if name in PROMPTS][:2]
    return dict([*steps.items()][: _SMALL_MENU - len(rewordings)] + rewordings)


def _ask(
    model: Model,
    asked: Consultation,
    template: str,
    max_tokens: int,
    schema: Mapping[str, Any] | None = None,
    **extra: object,
) -> dict[str, Any]:
    prompt = (
        templates(__package__, "prompts", fenced=fenced)
        .get_template(f"{template}.j2")
        .render(
            briefing=asked.briefing,
            allowed=asked.allowed,
            values=values_of(asked.config),
            steps=STEPS,
            meanings=_MEANINGS,
            **extra,
        )
    )
    request = Request(prompt, temperature=_TEMPERATURE, max_tokens=max_tokens, seed=asked.seed, schema=schema)
    texts = model.complete(request).texts
    reply = extract_json(texts[0].content) if texts else None
    return {spelled(str(key)): value for key, value in reply.items()} if isinstance(reply, dict) else {}
