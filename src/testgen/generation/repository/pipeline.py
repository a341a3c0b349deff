"""From a report against a repository to a vetted suite: fixes first, then drafts until one reproduces the report."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from testgen.assumptions import Assumptions, Constraint, Entity
from testgen.frameworks.languages import SCRIPTS, language_of
from testgen.frameworks.new_tests import writer_for
from testgen.frameworks.records import Selection
from testgen.frameworks.sides import is_mixed
from testgen.generation import metrics
from testgen.generation.authors.calling import Caller, Models
from testgen.generation.authors.witnesses import MAX_WAVES, TEMPERATURE, next_number
from testgen.generation.repository.context import ProjectCode, shown
from testgen.generation.repository.edits import BadEditError, read_edits
from testgen.generation.repository.excerpts import GAP
from testgen.generation.result import Generation
from testgen.generation.templates import render
from testgen.models import Model, Request
from testgen.support.calls import parse_python
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Listener, Notice, Stage
from testgen.support.markdown import find_fences
from testgen.vetting.evidence.vote import MIN_AGREEING
from testgen.vetting.job import Ask, VetJob
from testgen.vetting.materials import Policy
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.saved import VetInputs
from testgen.vetting.suite.files import free_suite_name
from testgen.vetting.vet import Vetting
from testgen.workspace import Change

if TYPE_CHECKING:
    from testgen.frameworks.trees.writer import Writer

_TURNS = 3
"""A model may ask for more code once, and mend its edits once."""
_ASKS_TO_SEE = re.compile(r"^\W{0,5}SHOW\b(.{1,200})", re.M)
_NEIGHBOURING_PASSAGES = 3
_MAX_RESULTS = 10


def generate_in_repository(
    code: ProjectCode,
    job: VetJob,
    config: GeneratorConfig,
    models: Models,
    *,
    seed: int,
    ask: Ask | None,
    leave_out: Sequence[str],
    listener: Listener,
) -> Generation:
    started = time.monotonic()
    caller = Caller(config, seed, listener, one_at_a_time=models.one_at_a_time)

    listener(Stage("Finding the code that the report bears on"))
    editor = RepositoryAuthor(job, code, config, models.primary, caller)
    listener(Notice(editor.summary))
    editor.try_the_framework()  # a wrong test command or a missing program shows now, before a token is spent
    if code.lacks_what_is_asked_for():
        editor.fix_the_interface()

    # They come first, so that nothing of a draft can reach them.
    policy = Policy(config.precision_weight, trust_quotes=False)
    inputs = VetInputs(
        "", f"draft{PurePosixPath(job.state.suite).suffix}", [], policy, leave_out, in_repository=True
    )
    inputs = editor.with_more_witnesses(inputs)

    vetting, rounds, waves = None, 0, 1
    while vetting is None or not (vetting.ok or caller.out_of_budget):
        can_agree = sum(not w.disqualified for w in vetting.witnesses) >= MIN_AGREEING if vetting else True
        if not can_agree and waves < MAX_WAVES and config.witnesses:
            inputs, waves = editor.with_more_witnesses(inputs), waves + 1
        elif vetting is None or (can_agree and rounds < config.max_rounds_per_category):
            inputs, rounds = editor.with_another_draft(inputs, vetting, rounds), rounds + 1
        else:
            break
        if not (inputs.witnesses or inputs.draft or inputs.more_drafts or caller.out_of_budget):
            raise ModelError(
                f"{models.primary.profile.name} gave no usable test and no usable fix, so nothing was written. "
                f"{''.join(f'{warning} ' for warning in caller.warnings[-1:])}Try another --seed, or another --model."
            )
        listener(Stage("Vetting the draft"))
        vetting = job.vet(inputs)
    vetting = job.vet_asking(inputs, ask) if ask else vetting

    score = metrics.comprehensiveness(1, int(not vetting.ok), None)
    return Generation(
        vetting=vetting,
        inputs=inputs,
        assumptions=editor.assumptions,
        uncovered=() if vetting.ok else tuple(editor.assumptions.cells),
        categories=dict.fromkeys((test.case.id for test in vetting.tests), "correctness"),
        rounds={"correctness": rounds},
        reflections=(),
        reviews=(),
        environment=code.survey,
        metrics=metrics.Metrics(
            score, float(vetting.ok), 1, 1, 0, metrics.token_efficiency(score, caller.total_tokens)
        ),
        config=config,
        model=models.primary.profile.name,
        total_tokens=caller.total_tokens,
        spent_tokens=caller.spent_tokens,
        seconds=time.monotonic() - started,
        warnings=tuple(caller.warnings),
    )


class RepositoryAuthor:
    """Shows a model the code, and takes its replies as changes to the base."""

    def __init__(
        self,
        job: VetJob,
        code: ProjectCode,
        config: GeneratorConfig,
        model: Model,
        caller: Caller,
        interface: str = "",
    ) -> None:
        self._job, self._code, self._config, self._model, self._caller = job, code, config, model, caller
        self._report = parse_answers(job.stored.answers).clarify(job.state.task.description)
        self._room = int(model.profile.prompt_chars * config.environment_weight)
        self._source, passages = shown(f"{self._report} {code.solution}", code.sources, self._room)
        self._interface, self._is_new = interface, bool(code.solution) and code.read(code.solution) is None
        self._writer = writer_for(job.state.task.workspace, job.state.suite, job.executions.framework.name)
        nearest = passages[:_NEIGHBOURING_PASSAGES]
        query = " ".join([self._report, *(passage.name for passage in nearest)])
        self._tests, _ = shown(query, code.neighbour(nearest), self._room // 4)
        self._asked = 0

    @property
    def summary(self) -> str:
        if solution := self._code.solution:
            return f"Taking the task as a change to {solution}, with tests for {self._job.executions.framework.name}."
        return (
            f"Taking the task as a change to this repository, from {', '.join([*self._source][:3]) or 'no file'}. "
            "If it asks for one file, name that with --solution."
        )

    @property
    def assumptions(self) -> Assumptions:
        entity = Entity(name=self._job.state.task.name, description=", ".join([*self._source][:3]))
        rule = Constraint(id="reported", description="behaves as the report asks", applies_to=(entity.name,))
        return Assumptions(entities=(entity,), constraints=(rule,), interface=self._interface)

    def try_the_framework(self) -> None:
        framework = self._job.executions.framework
        if self._writer and not self._tests:
            self._try_an_empty_test(self._writer)
        for path in self._tests:
            first = [*framework.list_tests(path, self._code.read(path) or b"")][:1]
            framework.run([self._job.base], Selection([path], first))

    def fix_the_interface(self) -> None:
        """Fixes and tests that are written apart do not build together without one."""
        self._caller.tell(Stage("Choosing the interface"))
        request = Request(self._code.hide(self._prompt("interface")), "", 0.0, self._config.max_tokens)
        replies = (text.content for texts in self._caller.ask_all(self._model, [request]) for text in texts)
        blocks = (fence.body for reply in replies for fence in find_fences(reply.rpartition("</think>")[2]))
        self._interface = next(blocks, "").strip()

    def with_more_witnesses(self, inputs: VetInputs) -> VetInputs:
        """Each is written in a fresh context, from the report and the source alone."""
        self._caller.tell(
            Stage("Writing more fixes as witnesses" if inputs.witnesses else "Writing fixes as witnesses")
        )
        first = max(self._asked, next_number(inputs.witnesses))
        self._asked = first + self._config.witnesses
        prompts = {n: self._prompt("witness", number=n) for n in range(first, self._asked)}
        written = self._edits("witness", prompts, TEMPERATURE, self._code.is_source)
        return replace(inputs, witnesses=[*inputs.witnesses, *written])

    def with_another_draft(self, inputs: VetInputs, earlier: Vetting | None, number: int) -> VetInputs:
        """It hears how earlier tests did on the base and how many fixes pass them, and never sees a fix."""
        self._caller.tell(Stage("Drafting tests" if earlier is None else "Drafting other tests"))
        job, framework = self._job, self._job.executions.framework
        root, name = job.state.task.workspace, job.state.task.name
        if not (root / job.state.suite).exists() and job.state.suite == free_suite_name(root, name):
            job.state = replace(job.state, suite=free_suite_name(root, name, self._tests))
        prompt = self._prompt(
            "draft",
            tests=self._tests,
            shared=next((path for path in self._tests if not is_mixed(root, path)), ""),
            suite=job.state.suite,
            opening=self._opening(self._writer).decode().strip() if self._writer else None,
            framework=framework.name,
            command=framework.project.test_command,
            most=self._config.max_tests_per_category,
            results=[test.case for test in earlier.tests if test.case.before][-_MAX_RESULTS:]
            if earlier
            else [],
            problems=earlier.warnings[-3:] if earlier else [],
        )
        for draft in self._edits(
            "draft", {number: prompt}, self._config.temperature, self._code.is_test_side
        ):
            own = (draft.files.get(job.state.suite) or b"").decode(errors="replace")
            if len(draft.files) == 1 and own and (self._writer or parse_python(own)) and not inputs.draft:
                return replace(inputs, draft=own)
            left_out = [*dict.fromkeys([*inputs.leave_out, *draft.files])]
            return replace(inputs, more_drafts=[*inputs.more_drafts, draft], leave_out=left_out)
        return inputs

    def _opening(self, writer: "Writer") -> bytes:
        solution = self._code.solution or next(iter(self._source), "")
        return writer.new_file(self._job.state.task.workspace, self._job.state.suite, solution)

    def _try_an_empty_test(self, writer: "Writer") -> None:
        """A compiler may find nothing to build yet, but Node has to load the file."""
        from testgen.frameworks.trees.writer import NewTest

        framework, suite = self._job.executions.framework, self._job.state.suite
        change = self._job.base.with_files(
            {suite: writer.added(self._opening(writer), [NewTest("runs", "")])}
        )
        [run] = framework.run([change], Selection([suite], unfiltered=True))
        if suite.endswith(SCRIPTS) and not run.passed:
            raise InputError(
                f"{suite}: {framework.name} cannot run a test there ({run.collection_error or 'it finds none'}). "
                "Give package.json a `test` script that can, or choose with --framework or --out."
            )

    def _prompt(self, template: str, **values: object) -> str:
        python = None if self._writer else self._code.survey.python_version
        return render(
            f"repository/{template}",
            report=self._report,
            source=self._source,
            python=python,
            solution=self._code.solution,
            is_new=self._is_new,
            interface=self._interface,
            gap=GAP,
            **values,
        )

    def _edits(
        self, kind: str, prompts: Mapping[int, str], temperature: float, wanted: Callable[[str], bool]
    ) -> list[Change]:
        """One change for each prompt that gets a usable reply. One that does not is told why, and asked again."""
        waiting, written = dict(prompts), dict[int, Change]()
        default = self._job.state.suite if kind == "draft" else self._code.solution * self._is_new
        for turn in range(1, _TURNS + 1):
            requests = [
                Request(self._code.hide(prompt), "", temperature, self._config.max_tokens, seed=number)
                for number, prompt in waiting.items()
            ]
            replies = zip(list(waiting), self._caller.ask_all(self._model, requests), strict=True)
            asked, waiting = waiting, {}
            for number, reply in ((number, texts[0]) for number, texts in replies if texts):
                try:
                    if reply.truncated:
                        raise BadEditError(f"it was cut off at {self._config.max_tokens:,} tokens")
                    known = [*self._source, *self._tests]
                    if not (files := read_edits(reply.content, self._code.read, known, wanted, default)):
                        raise BadEditError(f"it changes no {'test' if kind == 'draft' else 'source'}")
                    if kind == "draft" and self._writer:
                        _check_tests(files)
                    written[number] = Change(f"{kind}-{number + 1}", files)
                except BadEditError as error:
                    if turn == _TURNS:
                        self._caller.warn(self._code.hide(f"A reply was left out, since {error}."))
                    waiting[number] = f"{asked[number]}\n\n{self._follow_up(reply.content, str(error))}"
        return [written[number] for number in sorted(written)]

    def _follow_up(self, reply: str, problem: str) -> str:
        wish = " ".join(_ASKS_TO_SEE.findall(reply))
        more, _ = shown(wish, self._code.sources, self._room // 3) if wish else ({}, [])
        return render("repository/follow_up", source=more, problem=problem)


def _check_tests(files: Mapping[str, bytes | None]) -> None:
    for path, data in files.items():
        try:
            language_of(path).check(path, data or b"")
        except InputError as error:
            raise BadEditError(f"of {str(error).rstrip('.')}") from None
