"""Reading from a command's run whether the sandbox lacks something that the command needs."""

import re

from ...judge.regression import GuardRun
from ...text import counted, listing, one_line

NO_PROGRAM = r"command not found|: not found|No module named|[Ee]xecutable .* not found"
NO_NETWORK = (
    r"Could not resolve host|name resolution|Name or service not known|Network is unreachable"
    r"|\bENOTFOUND\b|\bEAI_AGAIN\b|\bENOTCACHED\b|[Nn]etwork connectivity is disabled"
)
NOT_SET_UP = (
    r"ImportError|Cannot find (module|package)|ERR_MODULE_NOT_FOUND|ImproperlyConfigured"
    r"|AppRegistryNotReady|PackageNotFoundError|fixture '\w+' not found|OperationalError"
    r"|[Cc]onnection refused|ECONNREFUSED|Read-only file system"
)
ERROR = re.compile(r"(?i)\berr(or)?\b")
CANNOT_START = re.compile(rf"{NO_PROGRAM}|{NO_NETWORK}")
NOT_INSTALLED = re.compile(rf"{NO_PROGRAM}|{NOT_SET_UP}")
ENVIRONMENT = re.compile(rf"{NO_PROGRAM}|{NO_NETWORK}|{NOT_SET_UP}")


def line_with(symptom: re.Pattern[str], output: str) -> str:
    line = next(filter(symptom.search, output.splitlines()), "")
    return one_line(re.sub(r"^bash: line \d+: ", "", line))


def lacks_dependencies(run: GuardRun) -> bool:
    """Whether installing more might make more of its tests pass."""
    return bool(run.unloaded or (run.failed and NOT_INSTALLED.search(run.errors + run.output)))


def environment_doubt(command: str, run: GuardRun, ci_runs_tests: bool) -> str:
    """A sentence, if tests fail on the base in a way that points at the sandbox and not the code.

    A project's CI keeps its default branch passing, so there every failure points at the sandbox.
    """
    cause = line_with(ENVIRONMENT, f"{run.errors}\n{run.output}")
    mostly = len(run.failed) > max(2, len(run.passed))
    if not (run.unloaded or (run.failed and (cause or mostly or ci_runs_tests))):
        return ""
    if run.unloaded:
        what = f"can't load {counted(len(run.unloaded), 'test file')} ({listing(run.unloaded)})"
    else:
        what = f"fails {counted(len(run.failed), 'test')} ({one_line(listing(run.failed))})"
    hint = cause or "the sandbox may lack something that they need"
    return f"On the base, `{one_line(command)}` {what}: {hint.rstrip('.')}."
