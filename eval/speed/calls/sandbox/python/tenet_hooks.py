"""Loaded into every Python process, in place of the test reporter. Records calls into the source.

It records the calls that come from outside the source, in order, and calls to changed functions.
"""

from __future__ import annotations

import inspect
import json
import os
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from tenet_values import Encoder, is_project_object  # type: ignore[import-not-found]

JOB = json.loads(Path(__file__).with_name("job.json").read_text())
SOURCES = {f"{JOB['root']}/{path}": path for path in JOB["sources"]}
CHANGED, OTHER_PARAMETERS = set(JOB["changed"]), set(JOB["other_parameters"])
SECONDS_A_FUNCTION = 0.5
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def is_source(file: str) -> bool:
    return os.path.normpath(Path.cwd() / file if file[:1] != "/" else file) in SOURCES


def qualified_name(frame: FrameType) -> str:
    """Before Python 3.11, code does not know its class."""
    code = frame.f_code
    if name := getattr(code, "co_qualname", ""):
        return str(name)
    if code.co_name in frame.f_globals or code.co_name == "<module>":
        return code.co_name
    first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    classes = (first if isinstance(first, type) else type(first)).__mro__
    owners = [kind.__qualname__ for kind in classes if code.co_name in vars(kind)]
    return f"{owners[0] if owners else '<locals>'}.{code.co_name}"


def given_arguments(frame: FrameType, name: str) -> tuple[list[Any], dict[str, Any]]:
    """Defaults are left out, so that a replay uses those of the code that it runs."""
    names, rest, keywords, values = inspect.getargvalues(frame)
    function: Any = frame.f_globals.get(name.partition(".")[0])
    defaults = {}
    with suppress(AttributeError, TypeError, ValueError):
        for part in name.split(".")[1:]:
            function = getattr(function, part)
        defaults = {n: it.default for n, it in inspect.signature(function).parameters.items()}
    given = [n for n in names if n not in defaults or values[n] is not defaults[n]]
    extra, count = list(values[rest]) if rest else [], frame.f_code.co_argcount
    count = next((i for i in range(count) if names[i] not in given and not extra), count)
    named = {n: values[n] for n in names[count:] if n in given}
    return [values[n] for n in names[:count]] + extra, {**named, **values.get(keywords or "", {})}


class CallRecorder(threading.local):
    def __init__(self) -> None:
        self.functions: dict[CodeType, str] = {}  # empty for code that can't be called by name
        self.starts: dict[CodeType, int] = {}
        self.counts: Counter[tuple[str, bool]] = Counter()
        self.seconds: dict[tuple[str, bool], float] = {}
        self.seen: set[str] = set()
        self.made: dict[int, tuple[object, dict[str, Any]]] = {}
        self.outermost: FrameType | None = None
        self.call: dict[str, Any] | None = None
        self.reached: set[str] = set()
        self.receiver: object = None
        self.identity = ""

    def on_event(self, frame: FrameType, event: str, result: object) -> None:
        if event == "call":
            if (function := self.functions.get(frame.f_code)) is None:
                function = self.functions[frame.f_code] = self.name_of(frame)
            if function and self.outermost is None:
                self.outermost, self.reached = frame, {function} & CHANGED
                self.call = self.capture(frame, function, from_outside=True)
            elif function in CHANGED:
                self.reached.add(function)
                comparable = function not in OTHER_PARAMETERS
                if comparable and (call := self.capture(frame, function, from_outside=False)):
                    self.write(call)
        elif frame is self.outermost and event == "return":
            self.outermost = None
            if self.call:
                self.finish(self.call, result)

    def name_of(self, frame: FrameType) -> str:
        file = frame.f_code.co_filename
        if not is_source(file) or "<" in (name := qualified_name(frame)).replace("<module>", ""):
            return ""
        return f"{SOURCES[os.path.normpath(Path.cwd() / file)]}::{name}"

    def capture(self, frame: FrameType, function: str, from_outside: bool) -> dict[str, Any] | None:
        key, code, name = (function, from_outside), frame.f_code, function.partition("::")[2]
        spent = self.seconds.get(key, 0)
        most = JOB["calls_from_outside"] if from_outside else JOB["calls_from_inside"]
        if self.counts[key] >= most or spent > SECONDS_A_FUNCTION:
            return None
        resumed = code.co_flags & RESUMABLE and frame.f_lasti > self.starts.setdefault(
            code, frame.f_lasti
        )
        if resumed or not code.co_flags & inspect.CO_OPTIMIZED:  # or the body of a module or class
            return None
        began = time.thread_time()
        try:
            return self.encoded(frame, function, name, from_outside)
        except Exception:  # an argument that can't be copied, such as an open file
            return None
        finally:
            self.seconds[key] = spent + time.thread_time() - began

    def encoded(
        self, frame: FrameType, function: str, name: str, from_outside: bool
    ) -> dict[str, Any] | None:
        arguments, keywords = given_arguments(frame, name)
        if from_outside:
            self.receiver = arguments[0] if name.endswith(".__init__") else None
        if name.endswith(".__init__"):
            arguments[0] = type(arguments[0])
        encoder = Encoder(self.made if from_outside else {}, is_source)
        call = {
            "function": function,
            "from_outside": from_outside,
            "arguments": encoder.encode(arguments),
            "keywords": {key: encoder.encode(value) for key, value in keywords.items()},
        }
        identity = json.dumps(call)
        if identity in self.seen or len(identity) > JOB["largest_call"]:
            return None
        if from_outside:  # a call on an object may be repeated to a purpose
            self.identity = "" if encoder.uses_made else identity
        else:
            self.seen.add(identity)
        self.counts[function, from_outside] += 1
        spec = frame.f_globals.get("__spec__")
        module = spec.name if spec else Path(frame.f_code.co_filename).stem
        more = {"id": os.urandom(6).hex(), "module": module, "copies_state": encoder.copies_state}
        return {**call, **more, "search_path": sys.path[:3]}

    def finish(self, call: dict[str, Any], result: object) -> None:
        made = result if self.receiver is None else self.receiver
        if is_project_object(made, is_source):
            self.made.setdefault(id(made), (made, call))
        else:
            self.seen.add(self.identity)
        self.write({**call, "reached": sorted(self.reached)})

    def write(self, call: dict[str, Any]) -> None:
        # Tests may have replaced `open`.
        with suppress(OSError):
            os.write(RECORD, f"{json.dumps(call)}\n".encode())


if __name__ == "tenet_hooks" and "TENET_REPORT" in os.environ:
    RECORD = os.open(os.environ["TENET_REPORT"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    threading.setprofile(on_event := CallRecorder().on_event)
    sys.setprofile(on_event)
