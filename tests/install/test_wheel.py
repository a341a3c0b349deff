import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from testgen.install.bundle import shipped_files


@pytest.mark.slow
def test_the_wheel_built_from_the_source_archive_holds_every_shipped_file(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", tmp_path, Path(__file__).parents[2]], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for name, content in shipped_files(["skills", "agents", "commands", "hooks"]).items():
            assert wheel.read(f"testgen/install/plugin/{name}") == content
