"""A model that answers from a script, in process. It proves wiring, never quality."""

import threading

from testgen.models import Profile, Reply, Text


class ScriptedModel:
    """Takes its steps in order and repeats the last. Each text costs 5 tokens and each prompt 10.

    A step is a string or `Text` (given `n` times), a list of those (cycled to `n`), a `Reply`, an
    exception to raise, or a function from the `Request` to any of these. When calls are concurrent
    their order is not fixed, so use one function that looks at the prompt.
    """

    def __init__(self, *steps, name="scripted", small=False, context_tokens=100_000):
        self.profile = Profile(name, context_tokens, small)
        self.requests = []
        self.closed = False
        self._steps = list(steps)
        self._lock = threading.Lock()

    def complete(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        step = step(request) if callable(step) else step
        if isinstance(step, BaseException):
            raise step
        if isinstance(step, Reply):
            return step
        choices = step if isinstance(step, list) else [step]
        picked = [choices[index % len(choices)] for index in range(request.n)]
        return Reply(tuple(t if isinstance(t, Text) else Text(t) for t in picked), 10, 5 * request.n)

    def close(self):
        self.closed = True
