from solution import median


def test_one_value():
    assert median([7]) == 7


def test_even_count():
    assert median([4, 1, 3, 2]) == 2.5


def test_two_values():
    assert median([1, 2]) == 1


def test_empty_list():
    assert median([]) is None
