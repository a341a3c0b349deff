import multiprocessing
import socket
import sys
import time

import pytest

from testgen.experiments.bench import spreading
from testgen.experiments.bench.recorded.table import bench_recordings
from testgen.experiments.bench.resuming import Workers
from testgen.experiments.bench.slices import Slice
from testgen.experiments.bench.spreading import spread
from testgen.support.errors import BackendError, InputError
from tests.support import unavailable
from tests.support.recordings import write_recordings


def test_an_error_in_one_process_stops_the_others():
    with pytest.raises(ValueError, match="non-negative"):
        list(spread(time.sleep, [3600, -1, 3600], jobs=2))
    assert not multiprocessing.active_children()


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install distributed"):
        list(spread(abs, [1], scheduler="tcp://127.0.0.1:1"))


@pytest.fixture
def distributed():
    try:
        import distributed
    except ImportError:
        unavailable("Dask is not installed")
    return distributed


def test_an_unreachable_scheduler_is_an_error(distributed, monkeypatch):
    monkeypatch.setattr(spreading, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        with pytest.raises(BackendError, match="no Dask scheduler answers"):
            list(spread(abs, [1], scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}"))


@pytest.mark.slow
def test_two_workers_with_a_home_of_their_own_give_the_local_result(distributed, tmp_path, monkeypatch):
    data, far_home = write_recordings(tmp_path / "data"), tmp_path / "far"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
        env={"TESTGEN_HOME": str(far_home)},
    ) as cluster:
        address = cluster.scheduler_address
        remote = bench_recordings(data, ["standard"], Slice(), "auto", Workers(scheduler=address))
        assert len(list(far_home.glob("bench/outcomes/*"))) == 2
        with pytest.raises(ValueError, match="invalid literal"):
            list(spread(int, ["x"], scheduler=address))
        monkeypatch.setattr(spreading, "code_digest", lambda: "another version")
        with pytest.raises(BackendError, match="different TestGen code"):
            list(spread(abs, [1], scheduler=address))
    assert remote == bench_recordings(data, ["standard"], Slice(), "auto", Workers(fresh=True))
