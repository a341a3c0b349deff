"""Time `testgen workflow context-gather` in a git repository of many files.

python benchmarks/workflow_context.py --files 50000
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHANGED = 200
RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_repository(root, count)
        workflow(root, "session", "start", "--new", "Test validation for WFS-big")
        for _ in range(RUNS):
            started, used = time.monotonic(), processor_seconds()
            workflow(root, "context-gather")
            print(f"{time.monotonic() - started:.1f} s, {processor_seconds() - used:.1f} s of processor time")


def make_repository(root: Path, count: int) -> None:
    """One file in five is a test. Some of the others have uncommitted changes."""
    paths = [root / f"package{n // 100}" / f"{'module' if n % 5 else 'test'}_{n}.py" for n in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"VALUE = {number % 100}\n")
    settings = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for command in (
        ["init", "-q"],
        ["add", "."],
        [*settings, "commit", "-q", "--no-gpg-sign", "-m", "Begin"],
    ):
        subprocess.run(["git", *command], cwd=root, check=True)
    time.sleep(2)  # the session begins after the commit
    for path in paths[1::5][:CHANGED]:
        path.write_text("VALUE = -1\n")
    summary = root / ".workflow/WFS-big/.summaries/IMPL-001-summary.md"
    summary.parent.mkdir(parents=True)
    summary.write_text("Changed the values.\n")


def workflow(root: Path, *arguments: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "testgen", "workflow", *arguments], cwd=root, check=True, capture_output=True
    )


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
