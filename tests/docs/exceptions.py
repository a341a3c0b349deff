"""Where the docs are not run to the letter. Everything else in them is."""

# By the start of a command or a block. Its `testgen` commands must still parse, and its Python must compile.
NOT_RUN = {
    "ANTHROPIC_API_KEY=": "needs an account",
    "harbor run ": "needs an account",
    "claude plugin ": "has a placeholder; tests/install/test_real_agents.py runs it on this repository",
    "make test": "is what .ci/run runs",
    "pipx install ": "changes the environment; tests/test_wheel.py installs the package",
    "make demo-django      #": "needs a large download; docs/repository.md shows its script",
    "pip install ": "changes the environment; .ci/run installs the extras",
    "pytest tests/sandbox": "is part of `make test` and `make test-slow`",
    "dask ": "is a template for several machines; tests/experiments/bench/test_spreading.py starts a cluster",
    "testgen bench data/ --scheduler": "is a template for several machines",
    "testgen bench --speed": "is a measurement of minutes; tests/experiments/bench/test_speed.py runs a small one",
    **dict.fromkeys(
        ("testgen bench bugs ", "testgen bench branches ", "testgen bench attempts "),
        "fetches releases for hours of measuring; see tests/experiments/bench/test_bugs.py",
    ),
    "testgen evolve --recorded data/bugs": "fetches a release; see tests/experiments/bench/test_bugs.py",
    "python benchmarks/": "is a long measurement on data that the reader fetches",
    "TESTGEN_SANDBOX=podman TESTGEN_SANDBOX_IMAGE=": "needs the reader's own image",
    "testgen appeal test_price --decide": "needs a person at a terminal",
    "testgen doctor --env-file .env --service": "needs servers; see tests/workspace/test_real_services.py",
    "def test_pages_capped": "is output of `testgen expand`",
}

# These pages need a large download. Their commands must be those of the script, which shows the same output.
SCRIPTED = {"docs/repository.md": "examples/django_bug/run.sh"}

# On these pages no model has a say, so the output that is shown must be printed. `...` stands for anything.
OUTPUT_IS_EXACT = [
    f"docs/{name}.md"
    for name in (
        "start",
        "environment",
        "frameworks",
        "languages",
        "evidence",
        "mutation",
        "agents",
        "tasks",
        "check",
        "verdict",
        "refactors",
        "compare",
        "appeals",
    )
]

# Replaced before a step runs. A scripted server answers for every model, and long runs are cut short.
STAND_INS = {
    r"--model (local|anthropic:NAME)\b": "--model openai:scripted",
    r'"ollama:NAME"': '"openai:scripted"',
    r"(workflow execute) --agent claude": r"\1 --agent builtin",
    r"(testgen curves .*)--agent claude-code": r"\1--agent builtin",
    r"make demo(?!-)": "make demo --old-file .venv/.ready",
    r"--max-runs \d+": "--max-runs 2",
    r"--recorded data/(?!bugs)": "--recorded data/ --max-runs 2",
    r"--limit \d+": "--limit 1",
    r"(testgen run examples/harbor) ": r"\1 --sandbox bubblewrap --limit 1 ",
}
