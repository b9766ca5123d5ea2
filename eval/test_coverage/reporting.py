"""Options that make a runner, which the coverage eval calls directly, report each test."""

import re
import shlex

from tenet.workspace.project import Project

JUNIT, JEST = "junit.xml", "jest.json"  # the reports' names in the sandbox's io folder
SCRIPT = re.compile(r"^(npm|pnpm|yarn)\s+(?:run(?:-script)?\s+)?([\w:-]+)(?=\s|$)")
COMPOUND = re.compile(r"[;&|<>\n]")
STOPS_EARLY = re.compile(r"\s(?:-x|--exitfirst|--maxfail[= ]\d+)(?=\s|$)|(?<=\s-)x(?=[qvs]+\b)")
# What makes a runner print a line for each test.
VERBOSE = {
    r"(-m\s+unittest(?:\s+discover)?)\b(\s+-q\b)?": r"\1 -v",
    r"\bgo test\b": "go test -v",
    r"\s--test-reporter[= ]\S+": "",
    r"\b(node|tsx)\s([^&;|]*\s)?--test(?=\s|$)": r"\g<0> --test-reporter=tap",
}
REPORTERS = {
    "vitest": "--reporter=default --reporter=json --outputFile.json={report}",
    "jest": "--json --outputFile={report}",
    "mocha": "--reporter=tap",
    "ava": "--tap",
}


def instrument(command: str, project: Project, io: str) -> tuple[str, dict[str, str]]:
    """The command and variables that make it report each test, and run on after a failure."""
    junit = shlex.quote(f"{io}/{JUNIT}")
    # By a variable, since pytest may be behind make or tox.
    env = {"PYTEST_ADDOPTS": f"--junitxml={junit} --continue-on-collection-errors --maxfail=0"}
    if re.search(r"\bpytest\b", command):
        return re.sub(r"\s--junit-?xml[= ]\S+", "", STOPS_EARLY.sub("", command)), env
    for pattern, replacement in VERBOSE.items():
        command = re.sub(pattern, replacement, command)
    return _with_reporter(command, project, shlex.quote(f"{io}/{JEST}")), env


def _with_reporter(command: str, project: Project, report: str) -> str:
    """Options can only be appended, so the runner must be the last program that the line runs."""
    runs, dashes = command, ""
    if script := SCRIPT.match(command):
        if COMPOUND.search(command):
            return command
        runs = str(project.table("package.json", "scripts").get(script[2], ""))
        dashes = " --" if script[1] == "npm" and " -- " not in command else ""
    last = re.sub(r"\b(react-scripts|craco|tsdx) test\b", "jest", COMPOUND.split(runs)[-1])
    for runner, options in REPORTERS.items():
        if re.search(rf"\b{runner}\b", last):
            return f"{command}{dashes} {options.format(report=report)}"
    return command
