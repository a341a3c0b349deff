"""Map work over this machine's cores, or over a Dask cluster."""

import os
import signal
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from testgen.experiments.bench.memory import code_digest
from testgen.support.errors import BackendError, InputError
from testgen.support.processes import interrupt_once

Item = TypeVar("Item")
Result = TypeVar("Result")
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], *, jobs: int = 1, scheduler: str | None = None
) -> Generator[tuple[int, Result], None, None]:
    """Each item's index and result, as they finish. The first error is raised, and stops the rest.

    With a `scheduler` or several `jobs`, `work` must be importable and each item must hold all that it
    needs: a worker shares no folder with the caller.
    """
    if scheduler and items:
        yield from _on_cluster(work, items, scheduler)
    elif min(jobs, len(items)) > 1:
        yield from _in_processes(work, items, min(jobs, len(items)))
    else:
        yield from enumerate(map(work, items))


def _in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[tuple[int, Result], None, None]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _leave_ctrl_c_to_parent) as pool:
        try:
            futures = {pool.submit(_until_terminated, work, item): index for index, item in enumerate(items)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenExecutor:
            raise BackendError(
                "A worker process was killed. Run again to resume, with fewer --jobs."
            ) from None
        except BaseException:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


def _leave_ctrl_c_to_parent() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # SIG_IGN would be inherited by the code under test


def _until_terminated(work: Callable[[Item], Result], item: Item) -> Result:
    """SIGTERM unwinds the work, so that its sandboxes close and its caches are saved."""

    signal.signal(signal.SIGTERM, interrupt_once)
    try:
        return work(item)
    except KeyboardInterrupt:
        os._exit(1)  # the pool would catch anything raised, and hand this process the next item
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _on_cluster(
    work: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Generator[tuple[int, Result], None, None]:
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed
        from distributed.client import FutureCancelledError

        _check_workers(client, address)
        code = code_digest()
        futures = {
            client.submit(_with_same_code, code, work, item, pure=False): index
            for index, item in enumerate(items)
        }
        try:
            for future in as_completed(futures, loop=client.loop):
                yield futures[future], future.result()
        except (KilledWorker, FutureCancelledError) as error:
            raise BackendError(
                f"--scheduler {address}: the cluster lost some work ({error}). Check it, and run again."
            ) from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask, which is not installed. Run: pip install distributed"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--scheduler {address}: not an address ({error}). Write tcp://HOST:PORT.") from None
    except OSError:
        raise BackendError(
            f"--scheduler {address}: no Dask scheduler answers. Check the address, or start `dask scheduler`."
        ) from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise BackendError(
            f"--scheduler {address}: it has no workers. Start some with `dask worker {address}`."
        ) from None


def _with_same_code(code: str, work: Callable[[Item], Result], item: Item) -> Result:
    if code != code_digest():
        raise BackendError(
            "A Dask worker has different TestGen code. Install this version there, and restart it."
        )
    return work(item)
