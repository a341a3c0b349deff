"""Put a question into words, for the terminal and the dashboard alike."""

from testgen.support.calls import parse_call
from testgen.vetting.records import Question
from testgen.vetting.subject import PROGRAM, ROW


def headline(question: Question) -> str:
    if question.call is None:
        return f"Should {question.test} hold?"
    call = parse_call(question.call)
    if call and call.function == ROW:
        return f"What should the row for {call.args[1]!r} in {call.args[0]} be?"
    if call and call.function == PROGRAM:
        written, arguments = dict(call.keywords).get("read"), " ".join(map(str, call.args))
        what = f"write to {written}" if written else "print"
        return f"What should the program {what}{f', run with `{arguments}`' if arguments else ''}?"
    return f"What should {question.call} give?"
