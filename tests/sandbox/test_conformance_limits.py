"""Every back end holds a command to its limits. Each abuse here is bounded, in case a limit fails."""

import tracemalloc

from tests.support.sandboxes import ENGINES


def test_a_command_that_hangs_is_ended(python):
    source = """
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.close(1), os.close(2)
        time.sleep(100)
    """
    done = python(source, limits={"seconds": 0.2})
    assert (done.timed_out, done.exit_code) == (True, 137)


def test_a_flood_is_cut_short_without_blocking_or_being_kept(python):
    source = """
        import sys
        for _ in range(40):
            sys.stdout.write("o" * 1_000_000), sys.stderr.write("e" * 1_000_000)
    """
    tracemalloc.start()
    try:
        done = python(source, limits={"output_bytes": 1000})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (done.exit_code, done.truncated, done.stdout, done.stderr) == (0, True, "o" * 1000, "e" * 1000)
    assert peak < 5_000_000


def test_a_file_cannot_outgrow_the_limit(python, scratch):
    done = python("open('big', 'wb').write(bytes(3 << 20))", limits={"file_mb": 1})
    assert "File too large" in done.stderr
    assert (scratch / "big").stat().st_size == 1 << 20


def test_memory_is_counted_over_all_processes_and_the_small_parent_survives(python, sandbox):
    source = """
        import os, time
        for _ in range(3):
            if os.fork() == 0:
                held = b"x" * (40 << 20)
                time.sleep(30)
                os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    done = python(source, limits={"memory_mb": 100})
    assert (done.exit_code, done.stdout) == (0, "-9\n")
    if sandbox.name not in ENGINES:
        assert done.exceeded == "memory"
        assert "100 MB of memory" in done.stderr


def test_memory_that_forks_share_is_counted_once(python):
    source = """
        import os, time
        held = b"x" * (40 << 20)
        for _ in range(5):
            if os.fork() == 0:
                time.sleep(0.2)
                os._exit(0)
        print([os.wait()[1] for _ in range(5)])
    """
    assert python(source, limits={"memory_mb": 100}).stdout == "[0, 0, 0, 0, 0]\n"


def test_a_fork_loop_is_ended(python, sandbox):
    source = """
        import os, time
        for _ in range(200):
            if os.fork() == 0:
                os.setsid()
                break
        time.sleep(30)
        print("survived")
    """
    done = python(source, limits={"processes": 8})
    assert (done.stdout, done.timed_out) == ("", False)
    assert "BlockingIOError" in done.stderr if sandbox.name in ENGINES else done.exceeded == "processes"


def test_a_fork_server_may_have_any_number_of_children_in_turn(python):
    source = """
        import os
        for _ in range(200):
            os.waitpid(os.fork() or os._exit(0), 0)
    """
    done = python(source, limits={"processes": 4})
    assert (done.exit_code, done.exceeded) == (0, None)
