"""Two tiny tasks in the formats of HumanEvalPack, CodeT and Reflexion."""

import json

STUB = 'def median(values):\n    """Return the middle value of a list of numbers, once it is in order.\n{}    """\n'
DESCRIPTION = STUB.format("    >>> median([9, 1, 2])\n    2\n")
ORDER = "    v = sorted(values)\n    n = len(v)\n"
RIGHT = ORDER + "    return (v[n // 2] + v[(n - 1) // 2]) / 2\n"
ALSO_RIGHT = ORDER + "    return v[n // 2] if n % 2 else (v[n // 2 - 1] + v[n // 2]) / 2\n"
UPPER = ORDER + "    return v[n // 2]\n"
LOWER = ORDER + "    return v[(n - 1) // 2]\n"
FIRST = "    return values[0]\n"
HIDDEN = "def check(f):\n    assert f([9, 1, 2]) == 2\n    assert f([1, 2, 3, 4]) == 2.5\n\ncheck(median)\n"

MEDIAN = {
    "number": 0,
    "entry_point": "median",
    "prompt": DESCRIPTION,
    "bare": STUB.format(""),
    "canonical_solution": RIGHT,
    "buggy_solution": "    return values[len(values) // 2]\n",
    "test": HIDDEN,
    "example_test": "assert median([9, 1, 2]) == 2\n",
    # Of samples 5 to 9, which only score, two are subtle bugs and one is correct.
    "solutions": [
        RIGHT,
        ALSO_RIGHT,
        UPPER,
        UPPER,
        UPPER,
        UPPER,
        LOWER,
        ALSO_RIGHT + "\nprint(",
        FIRST,
        "    (",
    ],
    "tests": [
        "median([1, 3]) == 3\nassert median([4]) == 4\n",
        "\n",
        "median([4]) == 4, 'again'\nassert median([2,",
    ],
    "gpt4": ["assert median([1, 3]) == 2"],
}
DOUBLE = {
    "number": 2,
    "entry_point": "double",
    "prompt": 'def double(n):\n    """Return twice the given whole number.\n    >>> double(2)\n    4\n    """\n',
    "bare": 'def double(n):\n    """Return twice the given whole number."""\n',
    "canonical_solution": "    return 2 * n\n",
    "buggy_solution": "    return n + 2\n",
    "test": "def check(f):\n    assert f(2) == 4 and f(5) == 10\n\ncheck(double)\n",
    "example_test": "",
    "solutions": ["    return n + n\n", "    return n * 2\n", "    return n * n\n", "    return n << 1\n"],
    "tests": ["double(3) == 6\n"],
    "gpt4": ["assert double(3) == 7"],
}


def write_recordings(folder, tasks=(MEDIAN, DOUBLE)):
    def opened(task):
        return task["bare"] + "    pass\n\nassert "

    def known(task, **fields):
        return {"task_id": f"HumanEval/{task['number']}", "entry_point": task["entry_point"], **fields}

    packed = ("prompt", "entry_point", "canonical_solution", "buggy_solution", "test", "example_test")
    files = {
        "pack/humanevalpack.jsonl": lambda t: {
            "task_id": f"Python/{t['number']}",
            **{k: t[k] for k in packed},
        },
        "codet/HumanEval_for_code_generation.jsonl": lambda t: known(t, prompt=t["bare"]),
        "codet/HumanEval_for_test_case_generation.jsonl": lambda t: known(t, prompt=opened(t)),
        "codet/HumanEval_codegen16B_code_solution.jsonl": lambda t: {
            "prompt": t["bare"],
            "samples": t["solutions"],
        },
        "codet/HumanEval_codegen16B_test_case.jsonl": lambda t: {"prompt": opened(t), "samples": t["tests"]},
        "gpt4_tests.jsonl": lambda t: known(t, solution=t["gpt4"]),
        "gpt4_solutions.jsonl": lambda t: known(t, solution=t["prompt"] + t["canonical_solution"]),
    }
    for name, row in files.items():
        ordered = reversed(tasks) if "codegen" in name else tasks  # only the prompt may join them
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(row(task)) + "\n" for task in ordered))
    return folder
