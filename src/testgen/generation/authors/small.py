"""Prompt a small model: the shared text first, one short job a call, and a grammar for the reply."""

import ast
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testgen.assumptions import Cell
from testgen.frameworks.python.drafts.claim_reader import ClaimReader
from testgen.frameworks.python.drafts.claims import Claim, called_function
from testgen.frameworks.python.suites.checks import check_lines, is_checkable
from testgen.generation.authors import grammars, witnesses
from testgen.generation.authors.base import DraftPlan, WantedTests, plain_plan
from testgen.generation.authors.calling import Caller
from testgen.generation.draft.growing import DraftPiece, GrowingDraft
from testgen.generation.facts import TaskFacts
from testgen.generation.templates import render
from testgen.models import Model, Request, Text, extract_code
from testgen.support.calls import RAISES, Call, parse_call, parse_literal, parse_python, render_literal
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks.kinds import task_type
from testgen.tasks.records import CallExample, Function
from testgen.vetting.probes.domain import Domain
from testgen.vetting.review.reply import Gap, Review
from testgen.vetting.review.rounds import Round, UnderReview
from testgen.workspace import Change

_SYSTEM = "You write correct Python."
_CONTEXT_CHARS = 2500
_FUNCTION_TOKENS, _PROGRAM_TOKENS, _LINE_TOKENS = 130, 500, 50
_AFTER_A_FUNCTION = ("\n```", "\n#", "\nprint(", "\nassert ")
_CLOSED_BLOCK = re.compile(r"(?s).*?```.*?\n```(?=\s|\Z)")
_MAX_SHOWN = 8
_EARLY = 4
_TAKEN = {"expected", "request", "pytest", "set", "bool", "sorted", "repr"}


class SmallAuthor:
    wanted_witnesses = 3
    has_a_say_alone = False
    redrafts_for_cells = False  # Its asserts cost several times what its witnesses do, and are mostly wrong.

    def __init__(self, model: Model, caller: Caller, config: GeneratorConfig) -> None:
        self._model, self._caller, self._config = model, caller, config
        self._claims: dict[str, Claim] = {}

    def describe(self, facts: TaskFacts, tested: Sequence[str]) -> DraftPlan:
        """It is asked only for a signature, and only if the task names no function."""
        if facts.kind == "function" and not facts.functions:
            request = replace(self._request("signature", facts), grammar=grammars.SIGNATURE, max_tokens=40)
            reply = self._caller.ask(self._model, request)
            facts = facts.with_interface(reply.content if reply else "")
        return plain_plan(facts)

    def witnesses(self, facts: TaskFacts, interface: str, earlier: int, count: int) -> list[Change]:
        numbers = range(earlier, earlier + count)
        requests = [self._witness_request(facts, number) for number in numbers]
        replies = zip(numbers, self._caller.ask_all(self._model, requests), strict=True)
        texts = [(number, _definitions(text, facts)) for number, found in replies for text in found]
        return witnesses.read_witnesses(texts, facts, self._caller)

    def is_independent(self, witness: Change, others: Sequence[Change], facts: TaskFacts) -> bool:
        """A small model repeats its mistakes to the letter, and copies results from the examples."""
        if facts.kind == "file":
            return True
        code = _code(witness, facts)
        copied = (ast.unparse(ast.parse(e.result)) for e in facts.calls if _is_telling(e, facts))
        hard_coded = any(f"return {result}\n" in f"{code}\n" for result in copied)
        return not hard_coded and all(code != _code(other, facts) for other in others)

    def draft(
        self, facts: TaskFacts, plan: DraftPlan, draft: GrowingDraft, assignments: Sequence[WantedTests]
    ) -> list[DraftPiece]:
        jobs = [
            (job, cell)
            for job in assignments
            for cell in plan.assumptions.cells
            if plan.category_of(cell) == job.category
        ]
        requests = [self._draft_request(facts, job, cell) for job, cell in jobs]
        replies = zip(jobs, self._caller.ask_all(self._model, requests), strict=True)
        rules = {constraint.id: constraint.description for constraint in plan.assumptions.constraints}
        return [
            DraftPiece(
                job.category, self._tests(facts, cell, f"{cell.entity} {rules[cell.constraint]}.", texts)
            )
            for (job, cell), texts in replies
        ]

    def reflect(self, facts: TaskFacts, under_review: UnderReview, survivors: Sequence[str]) -> str:
        request = self._request("reflect", facts, tests=self._shown(), ask=self._config.reflection_prompt)
        grammar = 'root ::= "No test uses an input with" [^\\n.]{5,80} "."'
        reply = self._caller.ask(self._model, replace(request, grammar=grammar, max_tokens=40))
        return reply.content.strip() if reply else ""

    def review(
        self, facts: TaskFacts, under_review: UnderReview, earlier: Sequence[Round], survivors: Sequence[str]
    ) -> Review | None:
        """Asked what is missing, it names any sentence of the task. Only the uncovered cells are real gaps."""
        gaps = tuple(
            Gap(f"No test of {cell.entity} on {cell.constraint} has enough evidence.", cell=cell.test_name)
            for cell in under_review.uncovered
        )
        return Review(not gaps, gaps)

    def _witness_request(self, facts: TaskFacts, number: int) -> Request:
        """Every other early witness sees half the examples, so the rest are a fair check. Later ones need all."""
        holds_back = number % 2 == 0 and number < _EARLY
        shown = facts.calls[: len(facts.calls) // 2] if holds_back else facts.calls
        request = self._request("witness", facts, shown, number=number)
        request = replace(request, temperature=witnesses.TEMPERATURE, seed=number)
        if facts.kind != "function" or len(facts.functions) != 1:
            grammar = None if facts.kind == "file" else 'root ::= "```python\\n" [^`]+ "```"'
            return replace(request, grammar=grammar, max_tokens=_PROGRAM_TOKENS, stop=("\n```\n\n",))
        [function] = facts.functions
        arities = {len(call.values) for call in _calls(facts, function)}
        grammar = grammars.function_source(
            function.name,
            function.signature if function.parameters else None,
            arities.pop() if len(arities) == 1 else None,
            stepwise=number % 4 > 1,
        )
        # A function that runs far longer than its description is seldom right, and holds up the wave.
        limit = min(_PROGRAM_TOKENS, _FUNCTION_TOKENS + len(facts.description) // 5)
        return replace(request, grammar=grammar, max_tokens=limit, stop=_AFTER_A_FUNCTION)

    def _draft_request(self, facts: TaskFacts, job: WantedTests, cell: Cell) -> Request:
        function = _cell_function(cell, facts)
        if function is None:
            request = self._request("test", facts, job=job, name=cell.test_name)
            grammar = grammars.test_source(cell.test_name, lines=5)
            return replace(request, grammar=grammar, n=max(1, job.fewest), max_tokens=120, seed=job.number)
        examples = [e for e in facts.calls if called_function(e.call) == function.name]
        results = [parse_literal(e.result) for e in examples if not e.result.startswith(RAISES)]
        count = max(1, min(job.most, job.fewest + (job.category == "correctness")))  # then it repeats itself
        request = self._request("asserts", facts, job=job, function=function, count=count)
        grammar = grammars.asserts(
            function.name, _calls(facts, function), results, count, tiny=job.category == "boundary"
        )
        return replace(request, grammar=grammar, max_tokens=_LINE_TOKENS * count, seed=job.number)

    def _tests(self, facts: TaskFacts, cell: Cell, requirement: str, texts: Sequence[Text]) -> str:
        function = _cell_function(cell, facts)
        if function is None:
            bodies = (extract_code(text.content).partition("\n")[2] for text in texts if not text.truncated)
            return "\n\n\n".join(
                render("code/test", name=cell.test_name, requirement=requirement, body=body)
                for body in dict.fromkeys(bodies)
            )
        claims = [c for text in texts for c in self._new_claims(text, function, facts)]
        return table_source(cell.test_name, requirement, claims, function.parameters)

    def _new_claims(self, text: Text, function: Function, facts: TaskFacts) -> Iterator[Claim]:
        """Its word on an input that the task may not allow is worth nothing. Vetting asks about those."""
        known = [example.call for example in facts.calls]
        domain = Domain(facts.description, known)
        whole_lines = text.content.rpartition("\n")[0] if text.truncated else text.content
        for claim in read_claims(whole_lines, function.name, facts):
            if claim.call not in (*known, *self._claims) and not (known and domain.strangeness(claim.call)):
                self._claims[claim.call] = claim
                yield claim

    def _shown(self) -> list[str]:
        return [str(claim) for claim in self._claims.values()][:_MAX_SHOWN]

    def _request(
        self, template: str, facts: TaskFacts, shown: Sequence[CallExample] | None = None, **values: object
    ) -> Request:
        prose, moved = witnesses.without_examples(facts.description, facts.calls)
        examples = [e for e in facts.calls if e in moved and (shown is None or e in shown)]
        # Shown a function with a bug, it copies the bug.
        rewrites = facts.kind == "function" and task_type(facts.description) == "debugging"
        needs_files = facts.target.inputs or (facts.existing and not (rewrites and facts.functions))
        survey = replace(facts.survey, packages={}, files=())
        room = int(_CONTEXT_CHARS * self._config.environment_weight)
        prompt = render(
            f"small/{template}",
            facts=facts,
            prose=prose,
            workspace=replace(facts, survey=survey).workspace(room) if needs_files else "",
            examples=examples,
            **values,
        )
        return Request(prompt, _SYSTEM, self._config.temperature)


def _definitions(reply: Text, facts: TaskFacts) -> Text:
    """Where no grammar holds it, a small model goes on to try its function out, and to explain it at length."""
    if facts.kind != "function":
        return reply
    text = reply.content
    if reply.truncated:
        if not (closed := _CLOSED_BLOCK.match(text)):
            return reply
        text = closed[0]
    code = extract_code(text)
    body = tree.body if (tree := parse_python(code)) else []
    ends = [node.end_lineno for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    trial = next(
        (node for node in body if ends and node.lineno > (ends[-1] or 0) and _uses(node, facts)), None
    )
    return Text("\n".join(code.split("\n")[: trial.lineno - 1]) if trial else text)


def _uses(node: ast.stmt, facts: TaskFacts) -> bool:
    wanted = {function.name for function in facts.functions}
    return any(isinstance(part, ast.Name) and part.id in wanted for part in ast.walk(node))


def _cell_function(cell: Cell, facts: TaskFacts) -> Function | None:
    return next((f for f in facts.functions if f.name == cell.entity and not f.is_class), None)


def _calls(facts: TaskFacts, function: Function) -> list[Call]:
    calls = (parse_call(example.call) for example in facts.calls)
    return [call for call in calls if call and call.function == function.name]


def _code(witness: Change, facts: TaskFacts) -> str:
    """Without layout and comments."""
    source = (witness.files[facts.solution] or b"").decode()
    return ast.unparse(tree) if (tree := parse_python(source)) else source


def _is_telling(example: CallExample, facts: TaskFacts) -> bool:
    """Whether honest code is unlikely to spell out this result: it is long, and only the example has it."""
    is_value = not example.result.startswith(RAISES) and example.result not in ("True", "False", "None")
    words = example.result.strip('"')
    return is_value and len(words) > 2 and facts.description.count(words) <= 1 and not words.isalpha()


def read_claims(reply: str, function: str, facts: TaskFacts) -> Iterator[Claim]:
    """What each whole line claims, compared in the way that the examples are."""
    example = next((e for e in facts.calls if called_function(e.call) == function), None)
    for line in reply.splitlines():
        tree = parse_python(f"def test():\n    {line.strip()}")
        if tree and isinstance(node := tree.body[0], ast.FunctionDef):
            for claim in ClaimReader({function: function}, {}).read(node).found:
                like = (
                    replace(claim, comparison=example.comparison, tolerance=example.tolerance)
                    if example
                    else claim
                )
                if is_checkable(like) and (like.comparison != "truth" or like.result in ("True", "False")):
                    yield like


def table_source(name: str, requirement: str, claims: Sequence[Claim], parameters: Sequence[str]) -> str:
    """Claims that the same statements check share a test."""
    tables: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for claim in claims:
        if (call := parse_call(claim.call)) and call.args and not call.keywords:
            names = _names(call, parameters)
            body = check_lines(claim, f"{call.function}({', '.join(names)})", "expected")
            row = ", ".join([*map(render_literal, call.args), claim.result])
            tables.setdefault(((*names, "expected"), tuple(body)), []).append(f"({row})")
    return "\n\n\n".join(
        render("code/table", name=name, requirement=requirement, names=names, body=body, rows=rows)
        for (names, body), rows in tables.items()
    )


def _names(call: Call, parameters: Sequence[str]) -> list[str]:
    names = list(parameters[: len(call.args)])
    if len(names) == len(call.args) and not any(
        n in {*_TAKEN, call.function} or keyword.iskeyword(n) for n in names
    ):
        return names
    return ["value"] if len(call.args) == 1 else [f"arg{n + 1}" for n in range(len(call.args))]
