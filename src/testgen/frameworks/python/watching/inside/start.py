"""Each watched file runs this by its path, since no folder is sure to be on the import path."""

import importlib.util
import os
import sys

_folder = os.path.dirname(__file__)
_name = os.path.basename(_folder)
if _name not in sys.modules:
    _spec = importlib.util.spec_from_file_location(_name, os.path.join(_folder, "__init__.py"))
    assert _spec
    sys.modules[_name] = importlib.util.module_from_spec(_spec)
watch = importlib.import_module(f"{_name}.watch").WATCH
