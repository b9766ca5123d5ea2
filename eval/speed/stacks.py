"""Reading each profiler's report into call stacks."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

PY_SPY_FRAME = re.compile(r"(?:^|;)([^;]+?) \(([^;]+):(\d+)\)(?=;|$)")
PPROF_TIME = re.compile(r"\s*([\d.]+)ms ")
PPROF_FRAME = re.compile(r"(?m)^\s*(?:[\d.]+ms +)?(?:\S*/)?(\S+) (/.+?):(\d+)")
PERF_FRAME = re.compile(r"(?m)^\s+[0-9a-f]+ (.+)\n\s+(/.+?):(\d+)")
RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
CALLGRIND_LINE = re.compile(r"(?m)^(?:(fl|fi|fe|fn|cfn)=(.*)|(calls=.*\n)?(\d+) (\d+))$")
RUST_LIBRARY = re.compile(r"^(?!/)|^/rustc?/|/rustlib/|/registry/src/|/git/checkouts/")


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    is_running_line: bool = True  # otherwise `line` is where the function starts


# The innermost frame first, and the time spent there, in a unit that one profiler keeps to.
Stack = tuple[list[Frame], float]


def _py_spy(report: str) -> Iterator[Stack]:
    for line in report.splitlines():
        stack, _, samples = line.rpartition(" ")
        if samples.isdigit():
            yield _frames(PY_SPY_FRAME, stack)[::-1], int(samples)


def _pprof(report: str) -> Iterator[Stack]:
    for trace in re.split(r"(?m)^-+\+-+\n", report)[1:]:
        if time := PPROF_TIME.match(trace):
            yield _frames(PPROF_FRAME, trace), float(time[1])


def _perf(report: str) -> Iterator[Stack]:
    return ((_frames(PERF_FRAME, sample), 1) for sample in report.split("\n\n"))


def _callgrind(report: str) -> Iterator[Stack]:
    """Each function's name goes on with its callers' names, so it stands for one stack."""
    file = function = callee = ""
    places: dict[str, Frame] = {}  # each function's latest line that is not a library's
    callers: dict[str, tuple[str, list[Frame]]] = {}
    costs: Counter[tuple[str, tuple[Frame, ...]]] = Counter()
    for key, value, is_call, line, instructions in CALLGRIND_LINE.findall(report):
        if key == "fn":
            function = value
        elif key == "cfn":
            callee = value
        elif key:
            file = value
        else:
            # A library's inlined code counts for the function, and for none of its lines.
            if is_own := line != "0" and not RUST_LIBRARY.search(file):
                name = RUST_HASH.sub("", function.partition("'")[0])
                places[function] = Frame(name, file, int(line))
            here = [places[function]._replace(is_running_line=is_own)] if function in places else []
            if not is_call:
                costs[function, tuple(here)] += int(instructions)
            elif callee != function:
                callers.setdefault(callee, (function, here))
    for (function, innermost), cost in costs.items():
        # Inlined code may also come before the function's first line of its own.
        early = [places[function]._replace(is_running_line=False)] if function in places else []
        frames, seen = [*innermost] or early, set()
        while function in callers and function not in seen:
            seen.add(function)
            function, call = callers[function]
            frames += call
        yield frames, cost


def _frames(pattern: re.Pattern[str], text: str) -> list[Frame]:
    found = pattern.findall(text)
    return [Frame(RUST_HASH.sub("", name), file, int(line)) for name, file, line in found]


def _v8(report: str) -> Iterator[Stack]:
    """V8 gives a tree of calls, parents first, and running lines only for the innermost."""
    profile, callers = json.loads(report), dict[int, list[Frame]]()
    samples = Counter(profile["samples"])
    for node in profile["nodes"]:
        place, above = node["callFrame"], callers.get(node["id"], [])
        file = unquote(place["url"].removeprefix("file://")).partition("?")[0]
        frame = Frame(place["functionName"] or "(anonymous)", file, place["lineNumber"] + 1, False)
        callers |= {child: [frame, *above] for child in node.get("children", ())}
        lines = node.get("positionTicks", ())
        ticks = sum(line["ticks"] for line in lines)
        for line in lines:
            running = frame._replace(line=line["line"], is_running_line=True)
            yield [running, *above], samples[node["id"]] * line["ticks"] / ticks
        if not lines:
            yield [frame, *above], samples[node["id"]]


READERS: dict[str, Callable[[str], Iterator[Stack]]] = {
    "py-spy": _py_spy,
    "node --cpu-prof": _v8,
    "pprof": _pprof,
    "perf": _perf,
    "callgrind": _callgrind,
}
