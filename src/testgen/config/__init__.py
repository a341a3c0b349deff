"""Settings that a user chooses, and the generator's tunable configuration."""

from testgen.config.settings import Settings, home, load_settings

__all__ = ["Settings", "home", "load_settings"]
