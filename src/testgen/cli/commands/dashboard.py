import sys
from typing import Annotated

from typer import Option

from testgen.cli import options
from testgen.cli.output import emit_json, say


def command(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port on 127.0.0.1. 0 takes any free one.")
    ] = 7357,
    as_json: options.Json = False,
) -> None:
    """Serve a local web page of your tasks, checks, runs and trials, and print its URL.

    Example: `testgen dashboard --port 8000`
    """
    from testgen.dashboard import Dashboard

    with Dashboard(port) as dashboard:
        try:
            if as_json:
                emit_json({"url": dashboard.url, "port": dashboard.port, "token": dashboard.token})
            else:
                say(dashboard.url, "bold")
                say("Whoever has this URL can make changes. Ctrl-C stops it.", "dim", stream=sys.stderr)
            dashboard.work()
        except KeyboardInterrupt:
            return  # how a server is meant to end, and `--json` has had its one document
