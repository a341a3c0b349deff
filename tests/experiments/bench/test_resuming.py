import pytest

from testgen.experiments.bench import resuming
from testgen.experiments.bench.resuming import Workers, run_resumably


class Squares:
    def __init__(self):
        self.done, self.stop_at = [], None

    def __call__(self, number):
        if number == self.stop_at:
            raise KeyboardInterrupt
        self.done.append(number)
        return number * number

    def run(self, setting="usual", **workers):
        """The numbers that had to be worked out."""
        self.done = []
        keys = [(number, setting) for number in range(3)]
        assert run_resumably(self, range(3), keys, int, Workers(**workers)) == [0, 1, 4]
        return self.done


def test_an_interrupted_run_keeps_what_it_finished():
    squares = Squares()
    squares.stop_at = 2
    with pytest.raises(KeyboardInterrupt):
        squares.run()
    squares.stop_at = None
    assert squares.run() == [2]
    assert squares.run() == []


def test_other_settings_other_code_and_fresh_reuse_nothing(monkeypatch):
    squares = Squares()
    squares.run()
    assert squares.run("other") == squares.run(fresh=True) == [0, 1, 2]
    monkeypatch.setattr(resuming, "code_digest", lambda: "edited")
    assert squares.run() == [0, 1, 2]


@pytest.mark.parametrize("content", ["{", "[]", '{"format": 1, "known": {"result": "text"}}'])
def test_a_damaged_result_is_worked_out_again(testgen_home, content):
    squares = Squares()
    squares.run()
    next(testgen_home.rglob("*.json")).write_text(content)
    assert len(squares.run()) == 1
