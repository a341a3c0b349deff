"""Run `testgen check` on each of a repository's last commits, and print what it raised, for a person to read.

    python benchmarks/replay_history.py CLONE --last d21c902 --commits 50 --out replay

CLONE is a clone with the project's environment in `.venv`. Its head is moved. A second run resumes the first.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path


def git(clone: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True, text=True).stdout


def check(clone: Path, commit: str, file: Path) -> None:
    git(clone, "checkout", "--quiet", "--detach", commit)
    command = [sys.executable, "-P", "-m", "testgen", "check", "--since", f"{commit}^", "--json"]
    started = time.monotonic()
    done = subprocess.run(command, cwd=clone, capture_output=True, text=True, check=False)
    file.write_text(json.dumps(json.loads(done.stdout) | {"seconds": time.monotonic() - started}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--last", default="HEAD")
    parser.add_argument("--commits", type=int, default=50)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    given.out.mkdir(exist_ok=True)
    log = git(given.clone, "log", "--first-parent", f"-{given.commits}", "--format=%h %s", given.last)
    for line in log.splitlines():
        commit = line.split()[0]
        if not (file := given.out / f"{commit}.json").exists():
            check(given.clone, commit, file)
        said = json.loads(file.read_text())
        print(f"{line} ({said['seconds']:.0f} s) {said.get('error', '')}", flush=True)
        for each in (*said.get("findings", ()), *said.get("warnings", ())):
            print(f"  {each['kind']}: {each['detail']}", *each.get("diff", ()), sep="\n    ", flush=True)


if __name__ == "__main__":
    main()
