"""Makes the calls in calls.json, in order, and writes a line for each to outcomes.jsonl."""

from __future__ import annotations

import asyncio
import dis
import gc
import inspect
import io
import json
import random
import signal
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import partial
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any

from tenet_hooks import is_source  # type: ignore[import-not-found]
from tenet_values import ADDRESS, Describer, decode, shortened  # type: ignore[import-not-found]

FOLDER = Path(__file__).parent
LONGEST_TEXT = 20_000
MARK = "changed by the caller"


class TimedOut(BaseException):
    pass


def time_out(*_: object) -> None:
    raise TimedOut


def exporter(module: str, name: str) -> str:
    """The outermost package that offers a module's function under its name."""
    function = getattr(import_module(module), name)
    packages = accumulate(module.split("."), "{}.{}".format)
    return next(it for it in packages if getattr(import_module(it), name, None) is function)


def bound(
    module: str, name: str, arguments: list[Any], keywords: dict[str, Any]
) -> Callable[[], Any]:
    """The call as its caller would write it, so that decorators and subclasses take part."""
    *owners, name = name.split(".")
    owner: Any = import_module(module)
    for part in owners:
        owner = getattr(owner, part)
    member = inspect.getattr_static(owner, name)
    if name in ("__init__", "__new__"):
        return partial(arguments[0], *arguments[1:], **keywords)
    if not owners or isinstance(member, staticmethod):
        return partial(getattr(owner, name), *arguments, **keywords)
    if callable(member) or isinstance(member, classmethod):
        return partial(getattr(arguments[0], name), *arguments[1:], **keywords)
    return partial(setattr if arguments[1:] else getattr, arguments[0], name, *arguments[1:])


def is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` in the source made it, and not a slip such as an index out of range."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not is_source(last.tb_frame.f_code.co_filename):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def alter(result: Any) -> Callable[[], object]:
    """Change a result as its caller may, which shows if the next caller gets the same one."""
    undo, todo, seen = ExitStack(), [result], set()
    while todo:
        if type(part := todo.pop()) in (list, tuple, dict) and id(part) not in seen:
            seen.add(id(part))
            todo += part.values() if type(part) is dict else part
            if type(part) is list:
                part.append(MARK)
                undo.callback(part.remove, MARK)
            elif type(part) is dict:
                part[MARK] = True
                undo.callback(part.pop, MARK)
    return undo.close


class CallReplay:
    def __init__(self, attributes: dict[str, list[str]]) -> None:
        self.attributes = attributes
        self.made: dict[str, object] = {}
        self.restore: Callable[[], object] = lambda: None

    def outcome(self, call: dict[str, Any]) -> dict[str, Any]:
        sys.path += [path for path in call["search_path"] if path not in sys.path]
        try:
            arguments = decode(call["arguments"], self.made)
            keywords = {key: decode(value, self.made) for key, value in call["keywords"].items()}
            run = bound(*self.address(call), arguments, keywords)
        except (Exception, SystemExit):
            return {"fault": "unavailable"}
        shown = [self.describe(it) for it in arguments]
        shown += [f"{key}={self.describe(value)}" for key, value in keywords.items()]
        random.seed(0)
        with redirect_stdout(io.StringIO()) as printed:
            outcome = self.ending(call, run)
        after = self.describe([*arguments, *keywords.values()])
        effects = f"leaves the arguments {after} and prints {printed.getvalue()!a}"
        settings = gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit()
        effects += ", with gc.isenabled() {}, gc thresholds {} and recursion limit {}".format(
            *settings
        )
        given = ", ".join(shown)[:200]
        return {**outcome, "given": given, "effects": shortened(effects, LONGEST_TEXT)}

    def address(self, call: dict[str, Any]) -> tuple[str, str]:
        """A caller gets what the base's package offers, which may now be another function."""
        function, name = call["function"], call["function"].partition("::")[2]
        if "." in name or not call["from_outside"]:
            return call["module"], name
        if function not in self.attributes:
            self.attributes[function] = [exporter(call["module"], name)]
        return self.attributes[function][0], name

    def ending(self, call: dict[str, Any], run: Callable[[], Any]) -> dict[str, Any]:
        try:
            began = time.perf_counter()
            result = run()
            result = asyncio.run(result) if inspect.iscoroutine(result) else result
            seconds = time.perf_counter() - began
            text = Describer(self.attributes, is_source).result(result)
        except (Exception, SystemExit) as error:
            message = ADDRESS.sub("", traceback.format_exception_only(type(error), error)[-1])
            kind = type(error).__name__
            text = f"raises {kind}: {message.partition(': ')[2].strip()[:2000]!a}"
            return {"text": text, "raised": kind, "deliberate": is_deliberate(error)}
        with suppress(ValueError, KeyError):
            self.restore()
        self.restore = alter(result) if call["kind"] == "repeated" else lambda: None
        if call["kind"] == "recorded":
            self.made[call["id"]] = result
        return {"text": shortened(f"returns {text}", LONGEST_TEXT), "seconds": seconds}

    def describe(self, value: object) -> str:
        return str(Describer(self.attributes, is_source).describe(value))


def limited_outcome(replay: CallReplay, call: dict[str, Any], seconds: float) -> dict[str, Any]:
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return replay.outcome(call)
    except TimedOut:
        return {"fault": "timeout"}
    except Exception:  # a value that can't be described
        return {"fault": "unavailable"}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    plan = json.loads((FOLDER / "calls.json").read_text())
    replay = CallReplay(plan["attributes"])
    spent: dict[object, float] = defaultdict(float)
    signal.signal(signal.SIGALRM, time_out)
    sys.argv[1:] = []
    with (FOLDER / "outcomes.jsonl").open("w", buffering=1) as file:
        for call in plan["calls"]:
            group, began = (call["kind"], call["from_workload"]), time.process_time()
            outcome = {"fault": "timeout"}
            if spent[group] <= plan["seconds"]:
                outcome = limited_outcome(replay, call, plan["seconds_a_call"])
            spent[group] += time.process_time() - began
            file.write(f"{json.dumps(outcome)}\n")
    (FOLDER / "attributes.json").write_text(json.dumps(replay.attributes))


if __name__ == "__main__":
    main()
