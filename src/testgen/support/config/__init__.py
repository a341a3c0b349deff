"""Settings that a user chooses, and the generator's tunable configuration."""

from testgen.support.config.data_folder import home
from testgen.support.config.settings import ProjectFlags, Settings, load_settings

__all__ = ["ProjectFlags", "Settings", "home", "load_settings"]
