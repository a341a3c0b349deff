"""The `testgen` command."""

import sys


def main() -> None:
    import gc

    # An agent waits for the hook on every tool call, and loading the CLI takes longer than a hook may.
    if sys.argv[1:] == ["hook"] and sys.stdin and not sys.stdin.isatty():
        gc.disable()
        from testgen.hook import answer_standard_input

        code = answer_standard_input()
        gc.freeze()
        raise SystemExit(code)

    gc.set_threshold(50_000)  # a command is short, and collecting every 700 objects took 7% of its time

    from testgen.cli.app import run

    code = run()
    gc.freeze()  # or the interpreter goes through every object, more than once, as it ends
    raise SystemExit(code)


if __name__ == "__main__":
    main()
