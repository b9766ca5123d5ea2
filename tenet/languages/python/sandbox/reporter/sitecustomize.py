"""Python imports this at start-up, because its folder is first on PYTHONPATH."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import tenet_hooks  # type: ignore[import-not-found]  # noqa: F401

# This file hides any other of its name, which must still run.
here = __file__.rpartition("/")[0]
hidden = PathFinder.find_spec(__name__, sys.path[sys.path.index(here) + 1 :])
if hidden and hidden.loader:
    sys.modules[__name__] = module_from_spec(hidden)
    hidden.loader.exec_module(sys.modules[__name__])
