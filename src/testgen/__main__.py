"""The `testgen` command."""


def main() -> None:
    from testgen.cli.app import run

    raise SystemExit(run())


if __name__ == "__main__":
    main()
