"""What TestGen asks of a supervisor. It travels as `vars(plan)`, so the fields are plain values."""


class Plan:
    """A program to start, and the terms on which it runs."""

    def __init__(
        self,
        *,
        argv: list[str],
        seconds: float,
        processes: int,
        memory_bytes: int,
        file_bytes: int,
        env: dict[str, str] | None = None,
        landlock_abi: int = 0,
        readable: tuple[str, ...] = (),
        scratch: str = "",
        network: bool = False,
        services: tuple[int, ...] = (),
        remove: tuple[str, ...] = (),
    ) -> None:
        self.argv = argv
        self.env = env or {}
        self.seconds = seconds
        self.processes = processes
        self.memory_bytes = memory_bytes
        self.file_bytes = file_bytes
        # With a Landlock version, the supervisor itself confines the program to these paths.
        self.landlock_abi = landlock_abi
        self.readable = readable
        self.scratch = scratch
        self.network = network
        # The supervisor relays these ports. The program must begin with `relay.LISTEN`.
        self.services = services
        # With a command that removes a container, the program is only an engine's client.
        self.remove = remove
