"""The `testgen` command."""

import sys


def main() -> None:
    # An agent waits for the hook on every tool call, and loading the CLI takes longer than a hook may.
    if sys.argv[1:] == ["hook"] and sys.stdin and not sys.stdin.isatty():
        from testgen.hook import answer_standard_input

        raise SystemExit(answer_standard_input())

    from testgen.cli.app import run

    raise SystemExit(run())


if __name__ == "__main__":
    main()
