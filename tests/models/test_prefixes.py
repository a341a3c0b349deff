from testgen.models.local.server import best_shared_prefix

TASK, OTHER = [1] * 100, [2] * 60


def test_the_start_that_saves_most_is_chosen():
    prompts = [[*TASK, 7, 7, 1], [*OTHER, 1], [*TASK, 7, 7, 2], [*OTHER, 2], [*TASK, 8]]
    assert best_shared_prefix(prompts) == (TASK, 3)


def test_a_short_start_or_a_lone_prompt_is_not_worth_it():
    assert best_shared_prefix([[1, 2, 3], [1, 2, 4]]) is None
    assert best_shared_prefix([TASK]) is None
