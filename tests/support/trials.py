"""Small benchmark tasks, and ways to run them."""

import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

from testgen.experiments.bench.slices import Slice
from testgen.experiments.trials.environments.base import EnvironmentSpec
from testgen.experiments.trials.environments.choose import open_environment
from testgen.experiments.trials.tasks import load_tasks
from testgen.experiments.trials.trial import TrialPlan, run_trial
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import SandboxError
from tests.support import require_program, unavailable, write_files

EXAMPLES = Path(__file__).parents[2] / "examples" / "harbor"
INSTRUCTION = """\
Write `double(n)` in /app/solution.py. It returns twice its argument.

    >>> double(2)
    4
"""
SOLUTION = "def double(n):\n    return 2 * n\n"
SUITE = "from solution import double\n\n\ndef test_double():\n    assert double(3) == 6\n"
HIDDEN = (
    "import runpy\n\n\ndef test_it():\n    assert runpy.run_path('solution.py')['double'](-2101) == -4202\n"
)
ASSUMPTIONS = "### ENTITIES\n- n: a number\n### CONSTRAINTS\n- twice: it is doubled, applies_to: [n]\n"
# The host's pytest plugins would take most of a small trial's time.
DOCKERFILE = "FROM python:3.13-slim\nENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1\nWORKDIR /app\n"
QUICK_VERIFIER = "#!/bin/sh\ncat solution.py | grep -c '2 \\* n' >/logs/verifier/reward.txt\n"
DOWNLOADING_VERIFIER = """\
#!/bin/bash
apt-get update && apt-get install -y curl  # the installer isn't in the image
curl -LsSf https://astral.sh/uv/install.sh | sh
source $HOME/.local/bin/env
if [ "$PWD" = "/" ]; then
    echo "Set a WORKDIR."
    exit 1
fi
uvx -p 3.13 \\
  -w pytest==8.4.1 --with pytest-json-ctrf \\
  pytest --ctrf /logs/verifier/ctrf.json /tests/test_outputs.py -rA
if [ $? -eq 0 ]; then echo 1 > /logs/verifier/reward.txt; else echo 0 > /logs/verifier/reward.txt; fi
"""


def written(path, text):
    """A shell command that writes a file."""
    return f"cat > {path} <<'END'\n{text}END\n"


BY_THE_PROTOCOL = [
    "testgen start .testgen/instruction.md --solution /app/solution.py\n",
    written("$(echo .testgen/tasks/*)/assumptions.md", ASSUMPTIONS),
    "cat .testgen/tasks/*/assumptions.md | testgen expand\n",
    written("testgen_tests.py", SUITE + "    assert open('/app/solution.py').read()\n"),
    "testgen lock\n",
    written("solution.py", SOLUTION),
    "testgen verify\n",
]


def harbor_task(folder, **changes):
    """Keys of `changes` are paths in the task."""
    files = {
        "instruction.md": INSTRUCTION,
        "task.toml": 'version = "1.0"\n[metadata]\ndifficulty = "easy"\n',
        "environment/Dockerfile": DOCKERFILE,
        "solution/solve.sh": written("solution.py", SOLUTION),
        "tests/test.sh": QUICK_VERIFIER,
        "tests/test_outputs.py": HIDDEN,
    }
    return write_files(folder, files | changes)


def require_bubblewrap():
    try:
        open_sandbox("bubblewrap")
    except SandboxError as error:
        unavailable(str(error))


def task_in(path):
    return load_tasks(path, Slice())[0]


def trial(path, agent, folder, *, seconds=None, **options):
    require_bubblewrap()
    plan = TrialPlan(agent, Settings(sandbox="bubblewrap", time_budget=seconds), **options)
    return run_trial(task_in(path), plan, folder, lambda: False)


def environment_of(path, sandbox="bubblewrap"):
    require_bubblewrap()
    return open_environment(
        EnvironmentSpec(task_in(path), sandbox, Path(sys.executable), None, None, False, (), lambda: False)
    )


_USERS = "root:x:0:0::/root:/bin/sh\nworker:x:1000:1000::/tmp:/bin/sh\n"
_TOOLS = (
    *(
        "sh",
        "bash",
        "env",
        "tar",
        "gzip",
        "base64",
        "cat",
        "cp",
        "chmod",
        "dirname",
        "grep",
        "head",
        "ln",
        "ls",
    ),
    *("mkdir", "mktemp", "rm", "sleep", "tee", "touch", "true", "chown", "id", "sed", "cut", "uname"),
)


@contextmanager
def podman_image(folder):
    """An image made of this machine's own shell tools and Python, so that nothing has to be pulled.

    Its Python has no pytest, and has a package `only_in_the_image`.
    """
    require_program("podman")
    name = f"localhost/testgen-trial-base:{os.urandom(4).hex()}"
    python = Path(os.path.realpath(sys.executable))
    library = Path(os.__file__).resolve().parent
    tools = {f"usr/bin/{tool}": shutil.which(tool) for tool in _TOOLS}
    binaries = [*tools.values(), python, *library.glob("lib-dynload/*.so")]
    binaries += filter(None, [shutil.which("claude")])  # a test mounts it, so its libraries must be there
    needs = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout.split()
    write_files(folder, {"package.py": "ANSWER = 2\n", "passwd": _USERS})
    with tarfile.open(folder / "image.tar", "w", dereference=True) as tar:
        for path in {word for word in needs if word.startswith("/") and not word.endswith(":")}:
            tar.add(path)
        for place, source in {**tools, python: python, "etc/passwd": folder / "passwd"}.items():
            tar.add(source, str(place))
        tar.add(library, filter=_of_the_standard_library)
        for packages in ("site-packages", "../python3/dist-packages"):
            tar.add(folder / "package.py", os.path.normpath(library / packages / "only_in_the_image.py"))
        for place, target in {"bin": "usr/bin", "usr/local/bin/python3": str(python)}.items():
            tar.addfile(_entry(place, tarfile.SYMTYPE, target))
        for place in ("tmp", "root"):
            tar.addfile(_entry(place, tarfile.DIRTYPE))
    subprocess.run(
        ["podman", "import", "--change", "ENV=PATH=/usr/local/bin:/usr/bin", folder / "image.tar", name],
        capture_output=True,
        check=True,
    )
    (folder / "image.tar").unlink()
    try:
        yield name
    finally:
        for image in [*_podman("images", "--quiet", f"--filter=label=base={name}"), name]:
            _podman("rmi", "--force", image)


def containers_of(image):
    """Those that a build works in included."""
    building = _podman("ps", "--all", "--external", "--format={{.Image}}").count(image)
    return _podman("ps", "--all", "--quiet", f"--filter=label=base={image}") + [image] * building


def dockerfile_on(image):
    """The label lets a test find what was made from its image."""
    return f"FROM {image}\nLABEL base={image}\nWORKDIR /app\n"


def _podman(*args):
    return subprocess.run(["podman", *args], capture_output=True, text=True, check=False).stdout.split()


def _entry(name, kind, target=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname, entry.mode = kind, target, 0o1777
    return entry


def _of_the_standard_library(entry):
    name = Path(entry.name).name
    unwanted = (
        name in ("site-packages", "test", "idlelib", "ensurepip", "tkinter", "lib2to3") or ".opt-" in name
    )
    return None if unwanted or name.startswith("config-") else entry
