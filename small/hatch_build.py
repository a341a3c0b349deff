"""Take the small build's metadata and files from the full one's, so that the two cannot drift apart."""

import re
import tomllib
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilder
from hatchling.metadata.plugin.interface import MetadataHookInterface


class Metadata(MetadataHookInterface):
    def update(self, metadata):
        full = tomllib.loads((Path(self.root).parent / "pyproject.toml").read_text("utf-8"))["project"]
        metadata.update({field: full[field] for field in metadata["dynamic"]})
        named = [(re.match(r"[\w.-]+", line)[0], line) for line in full["dependencies"]]
        left_out = set(self.config["left-out"])
        if unknown := left_out - {name for name, _ in named}:
            raise ValueError(
                f"small/pyproject.toml: {sorted(unknown)} in left-out is no dependency. Remove it."
            )
        metadata["dependencies"] = [line for name, line in named if name not in left_out]


class Files(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root).parent
        for file in WheelBuilder(str(root)).recurse_included_files():
            name = file.distribution_path
            if name in self.config["kept"] or not name.startswith(tuple(self.config["left-out"])):
                build_data["force_include"][file.path] = name
        build_data["extra_metadata"][str(root / "LICENSE")] = "LICENSE"
