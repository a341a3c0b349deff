"""The task files that TestGen writes. It reads far more shapes than this: see `sessions.tasks`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator


def _relative(path: str) -> str:
    if path.startswith("/") or ".." in path.partition(":")[0].split("/"):
        raise ValueError(f"{path} leads out of the project")
    return path


Text = Annotated[str, Field(min_length=1)]
ProjectPath = Annotated[Text, AfterValidator(_relative)]
TEST_FIX_STEPS = {"load_source_session_summaries": "skip_optional", "analyze_test_files": "fail"}


class Meta(BaseModel):
    type: Literal["test-fix", "feature"]
    agent: Literal["@test-fix-agent", "@code-developer"]


class Artifact(BaseModel):
    type: Text
    path: ProjectPath


class TaskGap(BaseModel):
    target: ProjectPath
    details: list[Text]


class TaskContext(BaseModel):
    requirements: list[Text] = Field(min_length=1)
    focus_paths: list[ProjectPath]
    acceptance: list[Text] = Field(min_length=1)
    depends_on: list[Text] = []
    artifacts: list[Artifact] = []
    gaps: list[TaskGap] | None = None


class PreStep(BaseModel):
    step: Text
    action: Text
    commands: list[Annotated[str, Field(pattern=r"(?s)^\w+\(.*\)$")]]
    output_to: Text
    on_error: Literal["skip_optional", "fail", "retry_once", "manual_intervention"]


class Approach(BaseModel):
    task_description: Text
    modification_points: list[Text]
    logic_flow: list[Text] = Field(min_length=1)


class FlowControl(BaseModel):
    pre_analysis: list[PreStep]
    implementation_approach: Approach
    target_files: list[ProjectPath]


class TaskFile(BaseModel):
    id: Annotated[str, Field(pattern=r"^IMPL-\d+(\.\d+)?$")]
    title: Text
    status: Literal["pending", "active", "completed", "blocked", "container"] = "pending"
    meta: Meta
    context: TaskContext
    flow_control: FlowControl

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        steps = {step.step: step.on_error for step in self.flow_control.pre_analysis}
        if self.meta.type == "test-fix" and not TEST_FIX_STEPS.items() <= steps.items():
            raise ValueError(f"a test-fix task needs the steps {' and '.join(TEST_FIX_STEPS)}")
        return self
