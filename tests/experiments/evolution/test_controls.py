import pytest

from testgen.experiments.evolution.configs import override, reset, resolve, rollback
from testgen.store import Store, default_config
from testgen.support.errors import InputError
from tests.support.cli import cli


@pytest.fixture
def store():
    with Store("write") as opened:
        yield opened


def test_rollbacks_walk_back_one_change_at_a_time(store):
    for witnesses in (5, 6):
        override(store, "local", {"witnesses": witnesses})
    reset(store, "local")
    seen = []
    for _ in range(3):
        rollback(store, "local")
        seen.append(store.configs.in_force("local").witnesses)
    assert seen == [6, 5, 4]
    with pytest.raises(InputError, match="left to undo"):
        rollback(store, "local")


def test_an_override_serves_one_type_and_one_model_until_it_is_rolled_back(store):
    override(store, "local", {"Category_Prompts.boundary": "Try zero."}, "debugging")
    assert store.configs.in_force("local", "debugging").category_prompts["boundary"] == "Try zero."
    assert store.configs.in_force("local", "conversion") == default_config("local")
    assert store.configs.in_force("ollama:x", "debugging") == default_config("ollama:x")
    assert resolve(store, "local", "previous", "debugging") == default_config("local")
    rollback(store, "local", "debugging")
    assert not store.configs.bests()


def test_reset_removes_overrides_too(store):
    override(store, "local", {"temperature": "0.9"})
    override(store, "local", {"witnesses": "9"}, "conversion")
    assert len(reset(store, "local")) == 2
    assert store.configs.in_force("local", "conversion") == default_config("local")
    assert reset(store, "local") == []


def in_force(store):
    return [store.configs.in_force("local", kind).witnesses for kind in ("implementation", "conversion")]


@pytest.mark.parametrize("general", [4, 6])
def test_one_rollback_undoes_the_whole_of_a_reset(store, general):
    override(store, "local", {"witnesses": general})
    override(store, "local", {"witnesses": 9}, "conversion")
    reset(store, "local")
    rollback(store, "local")
    assert in_force(store) == [general, 9]
    rollback(store, "local", "conversion")
    assert in_force(store) == [general, general]


def test_rolling_back_a_reset_leaves_a_later_override_and_a_reset_of_one_type(store):
    override(store, "local", {"witnesses": 6})
    override(store, "local", {"witnesses": 9}, "conversion")
    reset(store, "local")
    override(store, "local", {"witnesses": 2}, "conversion")
    rollback(store, "local")
    assert in_force(store) == [6, 2]
    reset(store, "local", "conversion")
    rollback(store, "local")
    assert in_force(store) == [4, 4]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("temprature", "1", "Did you mean temperature"),
        ("temperature", "nan", "temperature"),
        ("witnesses", "2.5", "integer"),
        ("min_tests_per_category", "9", "above max_tests_per_category"),
        ("category_order", "boundary", "each of"),
        ("primary_model", "ollama:x", "--model"),
        ("reflection_model", "gpt", "not a model's name"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(store, name, value, message):
    with pytest.raises(InputError, match=message):
        override(store, "local", {name: value})
    assert not store.configs.all()


def test_the_command_sets_shows_compares_and_rolls_back(workspace, testgen_home):
    assert cli("config", "--set", "temperature=7").code == 2
    assert cli("config", "--show", "--json").json["temperature"] == 0.3
    assert not list(testgen_home.iterdir())
    assert "*  temperature" in cli("config", "--set", "temperature=0.5", "--show").out
    assert cli("config", "--diff", "--json").json["changes"] == {"temperature": {"from": 0.3, "to": 0.5}}
    assert cli("config", "--rollback", "--json").json["temperature"] == 0.3


def test_a_rollback_with_only_an_override_to_undo_names_its_type():
    with Store("write") as store:
        override(store, "local", {"witnesses": 5}, "debugging")
        with pytest.raises(InputError, match="--task-type debugging"):
            rollback(store, "local")
