"""Loaded into every Python process. Attaches a reporter to a test runner once that is imported."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, spec_from_loader

TYPE_CHECKING = False  # importing `typing` would slow down the start of every process
if TYPE_CHECKING:
    from typing import Any

FOLDER = __file__.rpartition("/")[0]
VARIABLES = ("TENET_REPORT", "TENET_ROOT", "TENET_ONLY", "TENET_CALLS")


def add_pytest_plugin(config: Any) -> None:
    """Add Tenet's plugin. `-p` in PYTEST_ADDOPTS would fail any process that can't import it."""
    import tenet_pytest  # type: ignore[import-not-found]  # noqa: F401

    config.default_plugins += ("tenet_pytest",)


def wrap_unittest_runner(runner: Any) -> None:
    from tenet_unittest import reporting  # type: ignore[import-not-found]

    runner.TextTestRunner.run = reporting(runner.TextTestRunner.run)


def pass_variables_through_tox(_tox: Any) -> None:
    """Tox gives its commands only the variables that the project lists."""
    import subprocess

    start = subprocess.Popen.__init__

    def start_with_variables(self: Any, *args: Any, **options: Any) -> None:
        if (env := options.get("env")) and "TENET_REPORT" in os.environ:
            path = os.pathsep.join(filter(None, [FOLDER, env.get("PYTHONPATH")]))
            ours = {name: os.environ[name] for name in VARIABLES if name in os.environ}
            options["env"] = {**env, **ours, "PYTHONPATH": path}
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_variables  # type: ignore[method-assign]


HOOKS = {
    "_pytest.config": add_pytest_plugin,
    "unittest.runner": wrap_unittest_runner,
    "tox": pass_variables_through_tox,
}


class UnmeasuredLoader(SourceFileLoader):
    """Coverage.py skips code named <like this>, so the reporters don't lower a project's figure."""

    def get_code(self, fullname: str) -> Any:
        return compile(self.get_data(self.path), f"<{fullname}>", "exec")


class AfterImport:
    """An import finder that lets the others find the module, and then runs its hook."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in ("tenet_pytest", "tenet_unittest", "tenet_report", "tenet_calls"):
            return spec_from_loader(name, UnmeasuredLoader(name, f"{FOLDER}/{name}.py"))
        if not (hook := HOOKS.pop(name, None)):  # taken out, or the next line would come back here
            return None
        spec: Any = find_spec(name)
        HOOKS[name] = hook  # a module may be looked up before it is imported
        if not (spec and spec.loader):
            return None
        load = spec.loader.exec_module

        def load_and_hook(module: Any) -> None:
            load(module)
            if module.__name__ == name:  # a loader may serve other modules too
                hook(module)

        spec.loader.exec_module = load_and_hook
        return spec


if __name__ == "unmeasured":
    sys.meta_path.insert(0, AfterImport())
    if "TENET_CALLS" in os.environ:
        import tenet_calls  # type: ignore[import-not-found]  # noqa: F401
elif "TENET_ROOT" in os.environ:  # not TENET_REPORT: xdist's workers need the plugin too
    # The finder runs while coverage is measured, so it too comes from an unmeasured copy.
    code = UnmeasuredLoader(__name__, __file__).get_code(__name__)
    exec(code, {"__name__": "unmeasured", "__file__": __file__})
