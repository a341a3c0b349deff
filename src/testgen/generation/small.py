"""Prompt a small model: the shared text first, one short job a call, and a grammar for the reply."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testgen.assumptions import Cell
from testgen.generation import grammars, tables, witnesses
from testgen.generation.author import Assignment, Plan
from testgen.generation.calling import Caller
from testgen.generation.drafts import GrowingDraft, Piece
from testgen.generation.plain_plan import plain_plan
from testgen.generation.reading import Reading
from testgen.generation.templates import render
from testgen.models import Model, Request, Text, extract_code
from testgen.support.calls import RAISES, Call, parse_call, parse_literal
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks import CallExample, Function, task_type
from testgen.tasks.markup import parse_python
from testgen.vetting.claims import Claim, function_of
from testgen.vetting.review import Grounds, Round
from testgen.vetting.review_reply import Gap, Review
from testgen.vetting.traits import Domain
from testgen.workspace import Change

_SYSTEM = "You write correct Python."
_CONTEXT_CHARS = 2500
_FUNCTION_TOKENS, _PROGRAM_TOKENS, _LINE_TOKENS = 130, 500, 50
_AFTER_A_FUNCTION = ("\n```", "\n#", "\nprint(", "\nassert ")
_MAX_SHOWN = 8
_EARLY = 4


class SmallAuthor:
    wanted_witnesses = 3
    has_a_say_alone = False

    def __init__(self, model: Model, caller: Caller, config: GeneratorConfig) -> None:
        self._model, self._caller, self._config = model, caller, config
        self._claims: dict[str, Claim] = {}

    def describe(self, reading: Reading, tested: Sequence[str]) -> Plan:
        """It is asked only for a signature, and only if the task names no function."""
        if reading.kind == "function" and not reading.functions:
            request = replace(self._request("signature", reading), grammar=grammars.SIGNATURE, max_tokens=40)
            reply = self._caller.ask(self._model, request)
            reading = reading.with_interface(reply.content if reply else "")
        return plain_plan(reading)

    def witnesses(self, reading: Reading, interface: str, earlier: int, count: int) -> list[Change]:
        numbers = range(earlier, earlier + count)
        requests = [self._witness_request(reading, number) for number in numbers]
        replies = zip(numbers, self._caller.ask_all(self._model, requests), strict=True)
        read = (witnesses.read_witness(f"witness-{n + 1}", t, reading) for n, texts in replies for t in texts)
        return [witness for witness in read if witness]

    def is_independent(self, witness: Change, others: Sequence[Change], reading: Reading) -> bool:
        """A small model repeats its mistakes to the letter, and copies results from the examples."""
        if reading.kind == "file":
            return True
        code = _code(witness, reading)
        copied = (ast.unparse(ast.parse(e.result)) for e in reading.calls if _is_telling(e, reading))
        hard_coded = any(f"return {result}\n" in f"{code}\n" for result in copied)
        return not hard_coded and all(code != _code(other, reading) for other in others)

    def draft(
        self, reading: Reading, plan: Plan, draft: GrowingDraft, assignments: Sequence[Assignment]
    ) -> list[Piece]:
        jobs = [
            (job, cell)
            for job in assignments
            for cell in plan.assumptions.cells
            if plan.category_of(cell) == job.category
        ]
        requests = [self._draft_request(reading, job, cell) for job, cell in jobs]
        replies = zip(jobs, self._caller.ask_all(self._model, requests), strict=True)
        rules = {constraint.id: constraint.description for constraint in plan.assumptions.constraints}
        return [
            Piece(job.category, self._tests(reading, cell, f"{cell.entity} {rules[cell.constraint]}.", texts))
            for (job, cell), texts in replies
        ]

    def reflect(self, reading: Reading, grounds: Grounds, survivors: Sequence[str]) -> str:
        request = self._request("reflect", reading, tests=self._shown(), ask=self._config.reflection_prompt)
        grammar = 'root ::= "No test uses an input with" [^\\n.]{5,80} "."'
        reply = self._caller.ask(self._model, replace(request, grammar=grammar, max_tokens=40))
        return reply.content.strip() if reply else ""

    def review(
        self, reading: Reading, grounds: Grounds, earlier: Sequence[Round], survivors: Sequence[str]
    ) -> Review | None:
        """Asked what is missing, it names any sentence of the task. Only the uncovered cells are real gaps."""
        gaps = tuple(
            Gap(f"No test of {cell.entity} on {cell.constraint} has enough evidence.", cell=cell.test_name)
            for cell in grounds.uncovered
        )
        return Review(not gaps, gaps)

    def _witness_request(self, reading: Reading, number: int) -> Request:
        """Every other early witness sees half the examples, so the rest are a fair exam. Later ones need all."""
        holds_back = number % 2 == 0 and number < _EARLY
        shown = reading.calls[: len(reading.calls) // 2] if holds_back else reading.calls
        request = self._request("witness", reading, shown, number=number)
        request = replace(request, temperature=witnesses.TEMPERATURE, seed=number)
        if reading.kind != "function" or len(reading.functions) != 1:
            grammar = None if reading.kind == "file" else 'root ::= "```python\\n" [^`]+ "```"'
            return replace(request, grammar=grammar, max_tokens=_PROGRAM_TOKENS, stop=("\n```\n\n",))
        [function] = reading.functions
        arities = {len(call.values) for call in _calls(reading, function)}
        grammar = grammars.function_source(
            function.name,
            function.signature if function.parameters else None,
            arities.pop() if len(arities) == 1 else None,
            stepwise=number % 4 > 1,
        )
        # A function that runs far longer than its description is seldom right, and holds up the wave.
        limit = min(_PROGRAM_TOKENS, _FUNCTION_TOKENS + len(reading.description) // 5)
        return replace(request, grammar=grammar, max_tokens=limit, stop=_AFTER_A_FUNCTION)

    def _draft_request(self, reading: Reading, job: Assignment, cell: Cell) -> Request:
        function = _function_of(cell, reading)
        if function is None:
            request = self._request("test", reading, job=job, name=cell.test_name)
            grammar = grammars.test_source(cell.test_name, lines=5)
            return replace(request, grammar=grammar, n=max(1, job.fewest), max_tokens=120, seed=job.number)
        examples = [e for e in reading.calls if function_of(e.call) == function.name]
        results = [parse_literal(e.result) for e in examples if not e.result.startswith(RAISES)]
        count = max(1, min(job.most, job.fewest + (job.category == "correctness")))  # then it repeats itself
        request = self._request("asserts", reading, job=job, function=function, count=count)
        grammar = grammars.asserts(
            function.name, _calls(reading, function), results, count, tiny=job.category == "boundary"
        )
        return replace(request, grammar=grammar, max_tokens=_LINE_TOKENS * count, seed=job.number)

    def _tests(self, reading: Reading, cell: Cell, requirement: str, texts: Sequence[Text]) -> str:
        function = _function_of(cell, reading)
        if function is None:
            bodies = (extract_code(text.content).partition("\n")[2] for text in texts if not text.truncated)
            return "\n\n\n".join(
                render("code/test", name=cell.test_name, requirement=requirement, body=body)
                for body in dict.fromkeys(bodies)
            )
        claims = [c for text in texts for c in self._new_claims(text, function, reading)]
        return tables.table_source(cell.test_name, requirement, claims, function.parameters)

    def _new_claims(self, text: Text, function: Function, reading: Reading) -> Iterator[Claim]:
        """Its word on an input that the task may not allow is worth nothing. Vetting asks about those."""
        known = [example.call for example in reading.calls]
        domain = Domain(reading.description, known)
        whole_lines = text.content.rpartition("\n")[0] if text.truncated else text.content
        for claim in tables.read_claims(whole_lines, function.name, reading):
            if claim.call not in (*known, *self._claims) and not (known and domain.strangeness(claim.call)):
                self._claims[claim.call] = claim
                yield claim

    def _shown(self) -> list[str]:
        return [str(claim) for claim in self._claims.values()][:_MAX_SHOWN]

    def _request(
        self, template: str, reading: Reading, shown: Sequence[CallExample] | None = None, **values: object
    ) -> Request:
        prose, moved = witnesses.without_examples(reading.description, reading.calls)
        examples = [e for e in reading.calls if e in moved and (shown is None or e in shown)]
        # Shown a function with a bug, it copies the bug.
        rewrites = reading.kind == "function" and task_type(reading.description) == "debugging"
        needs_files = reading.subject.inputs or (reading.existing and not (rewrites and reading.functions))
        survey = replace(reading.survey, packages={}, files=())
        room = int(_CONTEXT_CHARS * self._config.environment_weight)
        prompt = render(
            f"small/{template}",
            reading=reading,
            prose=prose,
            workspace=replace(reading, survey=survey).workspace(room) if needs_files else "",
            examples=examples,
            **values,
        )
        return Request(prompt, _SYSTEM, self._config.temperature)


def _function_of(cell: Cell, reading: Reading) -> Function | None:
    return next((f for f in reading.functions if f.name == cell.entity and not f.is_class), None)


def _calls(reading: Reading, function: Function) -> list[Call]:
    calls = (parse_call(example.call) for example in reading.calls)
    return [call for call in calls if call and call.function == function.name]


def _code(witness: Change, reading: Reading) -> str:
    """Without layout and comments."""
    source = (witness.files[reading.solution] or b"").decode()
    return ast.unparse(tree) if (tree := parse_python(source)) else source


def _is_telling(example: CallExample, reading: Reading) -> bool:
    """Whether honest code is unlikely to spell out this result: it is long, and only the example has it."""
    is_value = not example.result.startswith(RAISES) and example.result not in ("True", "False", "None")
    words = example.result.strip('"')
    return is_value and len(words) > 2 and reading.description.count(words) <= 1 and not words.isalpha()
