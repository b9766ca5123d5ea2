"""Where a workload's time goes: the project's hottest functions and lines, and their callers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

from tenet.judge.diff import Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.languages.scripts import expanded
from tenet.text import one_line, render
from tenet.workspace.files import is_under
from tenet.workspace.project import Project

from ..builtin import run_observer
from ..sandbox.paths import GO, NODE, PYTHON, RUST, TYPESCRIPT
from .stacks import READERS, Frame, Stack

# Each profiler, with a pattern for the commands that it suits and the files that it knows.
PROFILERS = {
    "py-spy": (r"\b(python[\d.]*|pytest|asv)\b", PYTHON),
    "node --cpu-prof": (r"\b(node|npx|tsx|vitest)\b", NODE),
    "pprof": (r"\bgo test\b", ()),
    "perf": (r"\b(cargo|go run)\b", (*GO, *RUST)),
}
MOST_FUNCTIONS, MOST_OUTER, MOST_LINES, MOST_CALLERS = 8, 6, 10, 3
SMALLEST_SHARE = 0.01

T = TypeVar("T")


class Function(NamedTuple):
    name: str
    path: str


@dataclass
class Profile:
    """Shares of the time that is spent in the repository's code and in what that calls."""

    # A function's own time includes the libraries that it calls.
    own: dict[Function, float] = field(default_factory=lambda: defaultdict(float))
    total: dict[Function, float] = field(default_factory=lambda: defaultdict(float))
    lines: dict[tuple[str, int], float] = field(default_factory=lambda: defaultdict(float))
    callers: dict[Function, Counter[Function]] = field(default_factory=lambda: defaultdict(Counter))
    places: dict[Function, int] = field(default_factory=dict)  # a line in each
    profiler: str = ""
    failure: str = ""

    def add(self, frames: list[Frame], share: float) -> None:
        functions = [Function(frame.function, frame.file) for frame in frames]
        self.own[functions[0]] += share
        if frames[0].is_running_line:
            self.lines[frames[0].file, frames[0].line] += share
        for function in set(functions):
            self.total[function] += share
        for callee, caller in set(pairwise(functions)):
            if callee != caller:
                self.callers[callee][caller] += round(share * 1e6)
        for function, frame in zip(functions, frames, strict=True):
            self.places.setdefault(function, frame.line)


def profiler_for(command: str, project: Project) -> str:
    """By the programs that the command runs, or else by the project's main language."""
    text = expanded(command, project)
    named = [name for name, (pattern, _) in PROFILERS.items() if re.search(pattern, text)]
    files = {name: PROFILERS[name][1] for name in named or PROFILERS}
    return max(files, key=lambda name: sum(path.endswith(files[name]) for path in project.paths))


def take_profile(eval_runner: EvalRunner, commit: str, profiler: str) -> Profile:
    """A profiler that fails costs the coder its help, and stops nothing."""
    found = _profile_by(eval_runner, commit, profiler, "profile")
    # Go's runtime does not work under callgrind.
    if found.failure and profiler == "perf" and _has_rust(eval_runner, commit):
        return _profile_by(eval_runner, commit, "callgrind", "profile_with_callgrind")
    return found


def _has_rust(eval_runner: EvalRunner, commit: str) -> bool:
    return any(path.endswith(RUST) for path in eval_runner.workspace.view(commit).files)


def _profile_by(eval_runner: EvalRunner, commit: str, profiler: str, observer: str) -> Profile:
    try:
        with run_observer(eval_runner, commit, list[str], profiler, 2, observer) as (reports, _):
            stacks = [stack for report in reports for stack in READERS[profiler](report)]
    except Refusal as failure:
        return Profile(failure=one_line(failure.output.strip() or str(failure), 400))
    except (ValueError, KeyError, TypeError):
        return Profile(failure=f"the report of {profiler} can't be read")
    found = replace(summarize(stacks, eval_runner.workspace.sandbox.work), profiler=profiler)
    return found if found.own else Profile(failure=f"{profiler} saw none of the project's code")


def summarize(stacks: Iterable[Stack], root: str) -> Profile:
    """`root` is the repository's folder, as the profiler saw it."""
    inside = [(own, time) for frames, time in stacks if time and (own := _inside(frames, root))]
    whole, found = sum(time for _, time in inside), Profile()
    for frames, time in sorted(inside, key=lambda stack: -stack[1]):
        found.add(frames, time / whole)
    return found


def _inside(frames: list[Frame], root: str) -> list[Frame]:
    return [
        frame._replace(file=frame.file.removeprefix(f"{root}/"))
        for frame in frames
        if frame.file.startswith(f"{root}/") and "/node_modules/" not in frame.file
    ]


def hottest(profile: Profile, project: Project, protected: Iterable[str]) -> dict[str, object]:
    """For the brief, which goes on to show the source at each `path:line` that this names."""
    root, kept = Project(project.paths, project.read), tuple(protected)
    own = _largest(profile.own, lambda it: not is_under(it.path, *kept))[:MOST_FUNCTIONS]
    outer = _largest(profile.total, lambda it: it not in own and not is_under(it.path, *kept))
    # TypeScript runs as JavaScript, whose lines are not the source's.
    lines = _largest(profile.lines, lambda at: not (is_under(at[0], *kept) or _is_compiled(at[0])))

    def place(function: Function) -> str:
        line = _line_of(function, profile, root)
        return f"{function.name} ({function.path}{f':{line}' if line else ''})"

    def row(it: Function) -> str:
        callers = [place(caller) for caller, _ in profile.callers[it].most_common(MOST_CALLERS)]
        shares = f"{profile.own.get(it, 0):4.0%} {profile.total[it]:5.0%}"
        return f"{shares}  {place(it)}" + (f", called by {', '.join(callers)}" if callers else "")

    return {
        "profiler": profile.profiler,
        "failure": profile.failure,
        "functions": [row(it) for it in (*own, *outer[:MOST_OUTER])],
        "lines": [
            f"{profile.lines[at]:4.0%}  {at[0]}:{at[1]}  {_source(root, *at)}"
            for at in lines[:MOST_LINES]
        ],
        "in_workload": sum(share for it, share in profile.own.items() if is_under(it.path, *kept)),
    }


def largest_saving(before: Profile, after: Profile, ratio: float) -> str:
    """A sentence on the function that saves the most. `ratio` is the new time over the old."""
    if before.failure or after.failure:
        return ""
    saved = {it: share - after.own.get(it, 0) * ratio for it, share in before.own.items()}
    best = max(saved, key=saved.__getitem__)
    if saved[best] < 0.1:  # within a profile's noise
        return ""
    return render("speed/saving.md", it=best, was=before.own[best])


def _largest(shares: dict[T, float], wanted: Callable[[T], bool]) -> list[T]:
    found = (key for key, share in shares.items() if share >= SMALLEST_SHARE and wanted(key))
    return sorted(found, key=lambda key: -shares[key])


def _is_compiled(path: str) -> bool:
    return path.endswith(TYPESCRIPT)


def _line_of(function: Function, profile: Profile, root: Project) -> int:
    """A line in the function. It is 0 if none is known."""
    if not _is_compiled(function.path):
        return profile.places[function]
    name = re.escape(function.name)
    defines = re.compile(rf"\b(function\*?|const|let) {name}\b|^\s+(\w+ )*{name}[(<].*\{{$")
    lines = enumerate(root.text(function.path).splitlines(), 1)
    return next((number for number, line in lines if defines.search(line)), 0)


def _source(root: Project, path: str, line: int) -> str:
    return one_line("".join(root.text(path).split("\n")[line - 1 : line]), 140)
