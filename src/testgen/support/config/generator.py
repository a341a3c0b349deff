"""The generator's configuration: everything that `evolve` may tune."""

import hashlib
import json
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

Category = Literal["anti_cheat", "existence", "correctness", "boundary", "integration"]
CATEGORIES: tuple[Category, ...] = get_args(Category)

Weight = Annotated[float, Field(ge=0, le=1)]
Score = Annotated[float, Field(ge=1, le=10)]
Prompt = Annotated[str, Field(min_length=1, max_length=2000)]

_CATEGORY_PROMPTS: dict[Category, str] = {
    "anti_cheat": "Check that forbidden tools and shortcuts are not used.",
    "existence": "Check that each output exists where the task says, under the name it gives.",
    "correctness": "Check ordinary inputs, each different from the examples.",
    "boundary": "Check the smallest inputs and the limits that the task states.",
    "integration": "Check the parts together, and with the files that are already present.",
}


class GeneratorConfig(BaseModel):
    """One configuration. docs/configuration.md says what each setting changes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    temperature: float = Field(default=0.3, ge=0, le=2)
    max_tokens: int = Field(default=2048, ge=64, le=64_000)
    min_tests_per_category: int = Field(default=2, ge=0, le=50)
    max_tests_per_category: int = Field(default=5, ge=1, le=50)
    max_rounds_per_category: int = Field(default=3, ge=1, le=10)
    environment_weight: Weight = 0.7
    anti_cheat_weight: Weight = 0.8
    precision_weight: Weight = 0.6
    category_order: tuple[Category, ...] = CATEGORIES
    category_prompts: dict[Category, Prompt] = Field(default_factory=_CATEGORY_PROMPTS.copy)
    anti_cheat_prompt: Prompt = "Test only what the task forbids in so many words."
    reflection_prompt: Prompt = "Name the behaviour in the task that no test checks yet."
    primary_model: str = "local"
    reflection_model: str = "local"
    min_comprehensiveness_score: Score = 7.0
    target_comprehensiveness_score: Score = 8.5
    witnesses: int = Field(default=4, ge=0, le=50)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.min_tests_per_category > self.max_tests_per_category:
            raise ValueError("min_tests_per_category is above max_tests_per_category")
        if self.min_comprehensiveness_score > self.target_comprehensiveness_score:
            raise ValueError("min_comprehensiveness_score is above target_comprehensiveness_score")
        if sorted(self.category_order) != sorted(CATEGORIES):
            raise ValueError(f"category_order must name each of {', '.join(CATEGORIES)} once")
        if set(self.category_prompts) != set(CATEGORIES):
            raise ValueError(f"category_prompts must have a prompt for each of {', '.join(CATEGORIES)}")
        return self

    @property
    def config_hash(self) -> str:
        """Identifies the configuration by every setting, prompts included."""
        text = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]
