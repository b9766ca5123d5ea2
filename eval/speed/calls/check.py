"""Does a change keep the behaviour of the project's functions? `CallCheck` is the way in."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.file_kinds import is_source
from tenet.languages import language_of
from tenet.languages.base import Language
from tenet.workspace.files import is_under
from tenet.workspace.installs import SetupFailed
from tenet.workspace.sandbox.unconfined import Unconfined
from tenet.workspace.workspace import Workspace

from .compare import Replayed, report, shared_length
from .functions import Changes, can_replay
from .models import CallOutcome, CallReport, FunctionCall
from .sessions import PATIENCE, CallSessions
from .variations import Variations, identity

MOST_SOURCES = 300
CHANGED_LINE = re.compile(r"(?m)^[+-](?!\+\+ |-- ).*")
MADE_BY = re.compile(r'"by": "([\w-]+)"')


@dataclass
class CallCheck:
    _reports: dict[str, CallReport] = field(default_factory=dict)  # by tree

    def require_equal(self, eval_runner: EvalRunner, commit: str) -> CallReport:
        """Raises Refusal if a call that the tests or the workload make differs from the base."""
        workspace = eval_runner.workspace
        if (tree := workspace.view(commit).tree) not in self._reports:
            diff = Diff(workspace.mirror, workspace.base, commit)
            self._reports[tree] = compare_calls(eval_runner, diff)
        if refusal := self._reports[tree].refusal:
            raise Refusal(f"changes behaviour: {refusal}")
        return self._reports[tree]


def compare_calls(eval_runner: EvalRunner, diff: Diff) -> CallReport:
    changes = Changes.of(diff)
    if isinstance(eval_runner.workspace.sandbox, Unconfined):
        # A varied path could make a function delete the user's files.
        return _nothing_compared(changes, "calls are replayed only in a sandbox")
    replayed, unsteady = list[Replayed](), set[str]()
    for sessions in _sessions(eval_runner, diff, changes):
        eval_runner.workspace.progress("Replaying calls to the changed functions")
        try:
            found = _replay(sessions, diff, _calls(sessions, diff))
            unsteady |= _unsteady(sessions, diff, found)
        except SetupFailed:
            return _nothing_compared(changes, "the project does not build with the recorder in it")
        replayed += found
    return report(replayed, changes, unsteady)


def _nothing_compared(changes: Changes, reason: str) -> CallReport:
    names = sorted(changes.functions or changes.paths)
    return CallReport(uncompared=tuple(f"{name} ({reason})" for name in names))


def _sessions(eval_runner: EvalRunner, diff: Diff, changes: Changes) -> Iterator[CallSessions]:
    """One for each language. In a large project, the files nearest to the change are recorded."""

    def nearness(path: str) -> int:
        return max(shared_length(path, other) for other in changes.paths)

    files, protected = eval_runner.workspace.view(diff.old).files, eval_runner.files.protected
    sources = [p for p in files if can_replay(p) and is_source(p) and not is_under(p, *protected)]
    for language in dict.fromkeys(map(language_of, filter(can_replay, changes.paths))):
        own = sorted((p for p in sources if language_of(p) is language), key=nearness)
        yield CallSessions(eval_runner, language, own[-MOST_SOURCES:], changes)


def _calls(sessions: CallSessions, diff: Diff) -> list[FunctionCall]:
    tests = _test_commands(sessions.eval_runner.workspace, sessions.language)
    workload = sessions.record(diff.old, [sessions.eval_runner.eval.command], from_workload=True)
    recorded = _distinct(workload + sessions.record(diff.old, tests, from_workload=False))
    covered = {name for call in recorded if call.is_entry for name in call.reached}
    lines = CHANGED_LINE.findall(diff.mirror.patch(diff.old, diff.new, "-U0"))
    variations = Variations.near("\n".join(lines))
    return recorded + variations.of(recorded, lambda it: it.is_entry or it.function not in covered)


def _test_commands(workspace: Workspace, language: Language) -> list[str]:
    """The test runners alone, since a linter that runs first would refuse instrumented source."""
    guards = workspace.agent.constraints.guards or ()
    runners = [guard for guard in guards if "&&" not in guard and language.suite_for(guard)]
    suites = language.suites(workspace.project(workspace.view(workspace.base)))
    return runners or [suite.before + suite.command for suite in suites]


def _distinct(calls: list[FunctionCall]) -> list[FunctionCall]:
    """Several processes may make one call. What makes or uses an object always stays."""
    makers = set(MADE_BY.findall(json.dumps([[it.arguments, it.keywords] for it in calls])))
    found = dict[object, FunctionCall]()
    for call in calls:
        has_object = call.id in makers or MADE_BY.search(identity(call))
        found.setdefault(call.id if has_object else (identity(call), call.from_outside), call)
    return list(found.values())


def _replay(sessions: CallSessions, diff: Diff, calls: list[FunctionCall]) -> list[Replayed]:
    before = sessions.replay(diff.old, calls) if calls else []
    done = [(call, old) for call, old in zip(calls, before, strict=False) if not old.fault]
    after = sessions.replay(diff.new, [call for call, _ in done], PATIENCE) if done else []
    after.append(CallOutcome(fault="timeout"))  # for the call at which it ended early, if it did
    return [Replayed(*pair, new) for pair, new in zip(done, after, strict=False)]


def _unsteady(sessions: CallSessions, diff: Diff, replayed: list[Replayed]) -> set[str]:
    """The base runs again after the candidate, so that results that follow the clock show too."""
    if not any(it.difference for it in replayed):
        return set()
    again = sessions.replay(diff.old, [it.call for it in replayed], PATIENCE)
    twice = (replace(it, after=new) for it, new in zip(replayed, again, strict=False))
    return {it.call.function for it in twice if it.difference}
