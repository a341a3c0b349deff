"""Start the server under a guardian that runs no test and so can always hear TestGen hang up."""

from __future__ import annotations

import os
import signal
import sys

from .channel import Channel, open_pipe
from .server import Server


def main(scratch: str, pristine: str) -> None:
    lifeline = open_pipe(os.path.join(scratch, "lifeline"), os.O_RDONLY)
    # The signal also comes when the server is stopped, which is as good as dead.
    signal.signal(signal.SIGCHLD, lambda *_: os._exit(1))
    if os.fork():
        os.read(lifeline, 1)
        os._exit(0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.close(lifeline)
    requests = open_pipe(os.path.join(scratch, "requests"), os.O_RDONLY)
    replies = open_pipe(os.path.join(scratch, "replies"), os.O_WRONLY)
    Server(Channel(requests, replies), scratch, pristine).serve()
    os._exit(0)


main(*sys.argv[1:])
