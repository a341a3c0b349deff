from testgen.generation.modules import merge_definitions, outline

MODULE = '''\
"""Shapes."""
from __future__ import annotations

SIDES = 4

def area(side):
    # kept as written
    return side * side

class Box:
  def __init__(self):
    self._size = 1

  @property
  def size(self):
    return self._size

  @size.setter
  def size(self, value):
    self._size = value

if __name__ == "__main__":
    RESULT = perimeter(1)
'''


def merged(changes, name="shapes"):
    namespace = {"__name__": name}
    exec(merge_definitions(MODULE, changes), namespace)
    return namespace


def test_a_new_function_goes_above_the_main_guard_and_its_import_below_the_future():
    changes = "import math\n\ndef perimeter(side):\n    return math.floor(side * SIDES)\n"
    assert merged(changes, "__main__")["RESULT"] == 4
    assert "    # kept as written\n" in merge_definitions(MODULE, changes)


def test_a_changed_definition_takes_the_place_of_the_old_one():
    changes = "UNIT = 2\n\ndef area(side, unit=UNIT):\n    return side * unit\n"
    assert merged(changes)["area"](5) == 10
    assert merge_definitions(MODULE, changes).count("def area") == 1


def test_a_class_keeps_the_methods_that_were_left_out_or_elided():
    changes = """\
class Box:
    ...
    def __init__(self): ...

    @size.setter
    def size(self, value):
        self._size = abs(value)

    def double(self):
        return 2 * self.size
"""
    box = merged(changes)["Box"]()
    assert box.double() == 2
    box.size = -3
    assert box.double() == 6


def test_the_whole_module_sent_back_changes_nothing():
    assert merge_definitions(MODULE, MODULE) == MODULE


def test_an_outline_keeps_the_bodies_that_the_task_names():
    assert "side * side" in outline(MODULE, "Change `area`.")
    brief = outline(MODULE, "Add a method to `Box`.")
    assert "side * side" not in brief
    assert "def area(side):" in brief
    assert "self._size = 1" in brief
