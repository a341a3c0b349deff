import sys
from pathlib import Path

import pytest

from testgen.frameworks.python.runner import Runner
from testgen.support.errors import SandboxError
from testgen.workspace import UNCHANGED, Project
from tests.support import write_files
from tests.support.running import sandbox, statuses
from tests.support.services import postgres, postgres_program, redis

pytestmark = pytest.mark.slow


def test_workers_take_turns_at_postgres_and_its_password_stays_inside(workspace):
    test = f"""
        import os, subprocess, time
        def sql(statement):
            subprocess.run([{postgres_program("psql")!r}, os.environ["DATABASE_URL"], "-c", statement], check=True)
        def test_own_database():
            sql("create database test_shop")
            time.sleep(0.3)
            sql("drop database test_shop")
        def test_mistake():
            sql("selekt")
    """
    write_files(workspace, {"test_db.py": test})
    with postgres("shop", "tangerine-42") as port:
        variables = {"DATABASE_URL": f"postgresql://shop:tangerine-42@127.0.0.1:{port}/postgres"}
        project = Project(workspace, Path(sys.executable), variables=variables, services=(port,))
        with Runner(project, sandbox(), workers=2, test_timeout=60) as runner:
            runs = runner.run_tests(["test_db.py"], [UNCHANGED] * 3)
    assert [statuses(run) for run in runs] == [{"test_own_database": "passed", "test_mistake": "failed"}] * 3
    assert "<$DATABASE_URL>" in repr(runs)
    assert "tangerine" not in repr(runs)


def test_redis_is_closed_until_granted_and_its_loss_is_no_failed_test(workspace):
    with redis() as port:
        test = f"""
            import socket
            def ask(words):
                line = socket.create_connection(("localhost", {port}))
                line.sendall(words)
                return line.recv(99)
            def test_ping(): assert ask(b"PING\\r\\n") == b"+PONG\\r\\n"
            def test_last(): assert ask(b"SHUTDOWN\\r\\n")
        """
        write_files(workspace, {"test_cache.py": test})
        ping = {"paths": ["test_cache.py"], "solutions": [UNCHANGED], "select": ["test_cache.py::test_ping"]}
        with Runner(Project(workspace, Path(sys.executable)), sandbox()) as closed:
            assert statuses(closed.run_tests(**ping)[0]) == {"test_ping": "failed"}
        with Runner(Project(workspace, Path(sys.executable), services=(port,)), sandbox()) as granted:
            assert statuses(granted.run_tests(**ping)[0]) == {"test_ping": "passed"}
            with pytest.raises(SandboxError, match=f"127.0.0.1:{port} is down"):
                granted.run_tests(["test_cache.py"], [UNCHANGED])
