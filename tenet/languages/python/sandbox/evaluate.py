"""Runs in the sandbox, under the project's Python: imports an eval and calls its `evaluate`."""

import asyncio
import importlib.util
import inspect
import json
import os
import sys
from pathlib import Path


def main() -> None:
    marker, script = os.environ.pop("TENET_MARKER"), Path(sys.argv.pop(1))
    sys.path[:1] = [str(script.parent), str(Path.cwd())]
    sys.argv[0] = str(script)
    # Under its own name where that is free, so that the workers of a process pool can import it.
    free = "." not in script.stem and script.stem not in sys.modules
    spec = importlib.util.spec_from_file_location(script.stem if free else "tenet_eval", script)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    data = os.environ.get("EVAL_DATA_PATH") or None
    parameters = list(inspect.signature(module.evaluate).parameters.values())
    takes_data = parameters and (data or parameters[0].default is inspect.Parameter.empty)
    value = module.evaluate(data) if takes_data else module.evaluate()
    if inspect.iscoroutine(value):
        value = asyncio.run(value)
    if isinstance(getattr(value, "metrics", None), dict):  # a result object
        value = value.metrics
    sys.stdout.flush()
    os.write(1, f"\n{marker}{json.dumps(value, default=float)}\n".encode())


if __name__ == "__main__":
    main()
