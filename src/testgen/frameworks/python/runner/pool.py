"""Spread requests over warm workers, one per core, and replace those that a solution spoils."""

import threading
from collections.abc import Callable, Generator
from queue import SimpleQueue
from typing import TypeVar

from testgen.frameworks.python.runner.stage import StagingArea
from testgen.frameworks.python.runner.worker import Message, Worker, WorkerLostError
from testgen.sandbox import Sandbox
from testgen.support.errors import RunnerError

T = TypeVar("T")
_LOST: Message = {"unloaded": ["crashed", "the process that supervised it was killed"]}


class Pool:
    """Workers that share a hash seed, which is fixed when Python starts."""

    def __init__(self, sandbox: Sandbox, stage: StagingArea, size: int, hash_seed: int) -> None:
        self._sandbox, self._stage, self._hash_seed = sandbox, stage, hash_seed
        self._workers: list[Worker | None] = [None] * size
        self._lock = threading.Lock()
        self._stopping = False

    def map(
        self, job: Message, count: int, request: Callable[[int], Message], read: Callable[[int, Message], T]
    ) -> Generator[tuple[int, T], None, None]:
        """Numbered results as they come. Requests are made and replies read one at a time, to save memory."""
        numbers = iter(range(count))
        results: SimpleQueue[tuple[int, T] | BaseException] = SimpleQueue()

        def work(slot: int) -> None:
            try:
                for number in numbers:
                    results.put((number, read(number, self._ask(slot, job, request(number)))))
            except BaseException as error:
                results.put(error)

        slots = range(min(count, len(self._workers)))
        threads = [threading.Thread(target=work, args=(slot,), daemon=True) for slot in slots]
        try:
            for thread in threads:
                thread.start()
            for _ in range(count):
                result = results.get()
                if isinstance(result, BaseException):
                    raise result
                yield result
        except BaseException:
            self._abandon(threads)
            raise

    def close(self) -> None:
        self._abandon([])

    def _abandon(self, threads: list[threading.Thread]) -> None:
        with self._lock:
            self._stopping = True
            for worker in filter(None, self._workers):
                worker.hang_up()
        for thread in threads:
            if thread.is_alive():
                thread.join()
        for slot in range(len(self._workers)):
            self._retire(slot)
        self._stopping = False

    def _ask(self, slot: int, job: Message, request: Message) -> Message:
        reply = self._ask_once(slot, job, request)
        # An earlier solution may have spoilt the worker, so only a new one's failure counts.
        return self._ask_once(slot, job, request) if reply is _LOST or "broken" in reply else reply

    def _ask_once(self, slot: int, job: Message, request: Message) -> Message:
        try:
            reply = self._worker(slot).ask(job, request)
        except WorkerLostError:
            reply = _LOST
        self._stage.bytecode.take_note(reply)
        if reply is _LOST or reply.get("strays") or "broken" in reply:
            self._retire(slot)
        return reply

    def _worker(self, slot: int) -> Worker:
        with self._lock:
            if self._stopping:
                raise RunnerError("The run was stopped.")
            worker = self._workers[slot] or Worker(
                self._sandbox, self._stage.command(self._hash_seed), self._stage.bytecode.take
            )
            self._workers[slot] = worker
            return worker

    def _retire(self, slot: int) -> None:
        with self._lock:
            worker, self._workers[slot] = self._workers[slot], None
        if worker:
            worker.close()
            self._stage.discard(worker.scratch)
