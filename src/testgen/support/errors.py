"""The errors that TestGen raises on purpose. A failing test is data and is never one of these."""


class TestGenError(Exception):
    """A failure with a message fit for a user: what it concerns, the cause and the remedy."""

    __test__ = False  # pytest collects classes whose names start with "Test"
    exit_code = 2


class InputError(TestGenError):
    """Bad usage, or a file that cannot be used as it is."""


class BackendError(TestGenError):
    """Something TestGen relies on broke, so there is no result to report."""

    exit_code = 3


class ModelError(BackendError):
    """A model could not be reached or gave nothing usable."""


class BudgetError(ModelError):
    """The token or time budget is spent. Callers finish with what they have."""


class AgentError(BackendError):
    """An agent program could not be run."""


class SandboxError(BackendError):
    """No sandbox is available, or one failed to start."""


class RunnerError(BackendError):
    """Tests could not be run at all."""


class MissingLibraryError(InputError):
    """The small install leaves the heavy libraries out, with the modules that need them."""

    @classmethod
    def of(cls, module: str | None) -> "MissingLibraryError":
        return cls(
            f"This needs {module}, which is not installed. TestGen's small install leaves out models, the dashboard "
            "and the experiments. Get them by installing TestGen again without `#subdirectory=small`, or in a clone "
            "with `pipx install --force .`."
        )
