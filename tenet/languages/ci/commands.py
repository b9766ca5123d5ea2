"""Reads a shell script into commands with roles, following the task runners that it calls."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...workspace.project import Project
from . import tasks
from .documents import UnreadableCi
from .nox import nox
from .offline import install_then_run, needed_installs, rewritten
from .precommit import pre_commit
from .roles import (
    IGNORED,
    PREPARES_DATABASE,
    check_and_fix,
    label_role,
    only_lists,
    program,
    program_role,
    refusal,
)
from .shell import (
    ASSIGNMENT,
    CiCommand,
    is_simple,
    simple_commands,
    statements,
    unquoted,
    with_values,
    words,
)
from .steps import Role
from .tox import tox

Runner = Callable[[list[str], CiCommand, Project], list[CiCommand] | None]
# These work offline, so a call that does one kind of thing stays as the project wrote it.
KEPT_RUNNERS: dict[str, Runner] = {
    "make": tasks.make,
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), tasks.package_script),
    **dict.fromkeys(("run-s", "run-p", "npm-run-all", "concurrently"), tasks.several_scripts),
    **dict.fromkeys(("bash", "sh"), tasks.shell_script),
}
FLATTENED_RUNNERS: dict[str, Runner] = {
    "tox": tox,
    "nox": nox,
    "hatch": tasks.hatch,
    **dict.fromkeys(("pre-commit", "pre_commit", "prek"), pre_commit),
    **dict.fromkeys(("pdm", "poe", "task"), tasks.pyproject_task),
}
CANNOT_FAIL = re.compile(r"\|\|\s*(true|:|exit 0|echo [^;&]*)$|--exit-zero\b")
UNKNOWN_VALUE = re.compile(r"\$\{\{ ?(.*?) ?\}\}|\$\{?((?:GITHUB|RUNNER)_\w+)")
SHELL_SYNTAX = re.compile(
    r"(\[+|test|exit|for|case|cd|grep|diff|wc|find|sort|head|tail|sed|awk)( |$)"
)
UNKNOWN_PROGRAM = "Tenet does not know what it is for"
MOST_NESTED = 10
MOST_COMMANDS = 3000
LONGEST_COMMAND = 2000


@dataclass
class CommandReader:
    root: Project
    remaining: int = MOST_COMMANDS  # so that tasks which call one another come to an end

    def read(self, script: CiCommand, depth: int = 0) -> list[CiCommand]:
        if script.role or script.why:
            return [script]
        found: list[CiCommand] = []
        for text in statements(script.text):
            self.remaining -= 1
            call = script.running(with_values(text, script.env))
            if self.remaining < 0 or depth > MOST_NESTED or len(call.text) > LONGEST_COMMAND:
                return [
                    *found,
                    call.running(text[:80]).left_out("it is too long or too deeply nested to read"),
                ]
            if changed := _changed_state(call):
                script = changed
                continue
            try:
                found += self._statement(call, depth)
            except UnreadableCi as error:
                found.append(replace(call, role=label_role(call.label), why=str(error)))
        return found

    def _statement(self, call: CiCommand, depth: int) -> list[CiCommand]:
        call = _without_assignments(call)
        call = call.running(rewritten(call.text))
        if call.text.startswith("(") and call.text.endswith(")"):
            return self.read(call.running(call.text[1:-1]), depth + 1)
        alone = only_lists(call.text) and is_simple(call.text) and not call.in_pipe
        if (alone or CANNOT_FAIL.search(call.text)) and program_role(call.text) is not Role.SETUP:
            return [call.left_out("it can't fail")] if program_role(call.text) else []
        if unknown := UNKNOWN_VALUE.search(call.text):
            why = f"it needs {unknown[1] or unknown[2]}, which only GitHub has"
            return (
                []
                if IGNORED.match(call.text)
                else [replace(call, role=program_role(call.text), why=why)]
            )
        if not is_simple(call.text) or (SHELL_SYNTAX.match(call.text) and "$(" in call.text):
            return self._compound(call, depth)
        called = self._called(call, depth)
        return list(_classified(call)) if called is None else called

    def _called(self, call: CiCommand, depth: int) -> list[CiCommand] | None:
        """What a task runner would run. None for any other program."""
        project = self.root.at(call.folder)
        name, *arguments = words(re.sub(r"^python3? -I?m ", "", call.text)) or [""]
        if IGNORED.match(program(call.text)) or refusal(call.text):
            return None
        if project.has(name):
            name, arguments = "sh", [name, *arguments]
        inner = install_then_run(call, project.text("package.json"))
        if inner is None and (runner := (KEPT_RUNNERS | FLATTENED_RUNNERS).get(name)):
            inner = runner(arguments, call, project)
        if inner is None:
            return None
        found = [command for each in inner for command in self.read(each, depth + 1)]
        if name not in KEPT_RUNNERS and name != "npx":
            isolated = FLATTENED_RUNNERS.get(name) in (tox, nox, pre_commit)
            return [replace(it, changed=True, isolated=isolated or it.isolated) for it in found]
        if name in KEPT_RUNNERS and (whole := _as_written(call, found)):
            return whole
        in_node = name not in ("make", "bash", "sh")
        return [replace(each, in_package_script=True) for each in found] if in_node else found

    def _compound(self, call: CiCommand, depth: int) -> list[CiCommand]:
        """A pipe, loop or conditional is taken whole or not at all."""
        lines = [line for line in simple_commands(call.text) if not SHELL_SYNTAX.match(line)]
        found = [
            it
            for line in lines
            for it in self.read(replace(call, text=line, label="", in_pipe=True), depth + 1)
        ]
        roles = {each.role for each in found if each.role} - {Role.FORMAT}
        if fixes := [each for each in found if each.role is Role.FORMAT and each.text[:2] == "go"]:
            paths = "" if fixes[0].text.endswith(".") else " ."
            return self.read(call.running(re.sub(r" \$.*", "", fixes[0].text) + paths), depth + 1)
        why = next((each.why for each in found if each.why and each.why != UNKNOWN_PROGRAM), "")
        if not why and len(roles) == 1 and not any(each.changed for each in found):
            return [call.running(call.text, *roles)]
        if found and not (why or roles) and label_role(call.label) is Role.BUILD:
            return [replace(call, role=Role.BUILD, guessed=True)]
        role = Role.TEST if Role.TEST in roles else None
        return (
            [replace(call, role=role, why=why or "it is too involved to take apart")]
            if found
            else []
        )


def _classified(call: CiCommand) -> Iterator[CiCommand]:
    if IGNORED.match(program(call.text)) or SHELL_SYNTAX.match(call.text):
        return
    role = program_role(call.text)
    if why := refusal(call.text):
        yield call.left_out(why)
    elif program(call.text).startswith("$"):
        yield call.left_out("its program is chosen when it runs")
    elif PREPARES_DATABASE.match(program(call.text)):
        yield replace(call, role=Role.TEST, changed=True, before_tests=True)
    elif role is Role.SETUP:
        yield from (call.running(line, role) for line in needed_installs(call.text))
    elif role is Role.CHECK:
        check, fix = check_and_fix(call.text)
        yield replace(call, text=check, role=role, changed=check != call.text)
        yield from [call.running(fix, Role.FORMAT)] if fix else []
    elif role := role or label_role(call.label):
        yield replace(call, role=role, guessed=not program_role(call.text))
    else:
        yield call.left_out(UNKNOWN_PROGRAM)


def _as_written(call: CiCommand, found: list[CiCommand]) -> list[CiCommand] | None:
    """The call itself, if all that it runs has one role and can run unchanged."""
    if any(each.changed or each.why not in ("", UNKNOWN_PROGRAM) for each in found):
        return None
    known = {each.role for each in found if each.role and not each.guessed} - {Role.FORMAT}
    roles = known or {each.role for each in found if each.role} - {Role.FORMAT}
    if Role.BUILD in roles and len(roles) == 2 and Role.SETUP not in roles:
        roles -= {Role.BUILD}
    if len(roles) != 1:
        return None
    role = roles.pop()
    if role is Role.BUILD and label_role(call.text) in (Role.CHECK, Role.TEST):  # such as plain tsc
        role = Role.CHECK
    runs = tuple(text for each in found if each.role is role for text in each.runs or [each.text])
    return [
        replace(call, role=role, runs=runs),
        *(each for each in found if each.role is Role.FORMAT),
    ]


def _changed_state(call: CiCommand) -> CiCommand | None:
    """The folder and variables after `cd`, `export` or an assignment. None for other commands."""
    name, *rest = words(call.text) or [""]
    if not is_simple(call.text):
        return None
    if (name in ("cd", "pushd") and rest) or name == "popd":
        return replace(_moved(call, name, "".join(rest[:1])), last_folder=call.folder)
    pairs = [ASSIGNMENT.match(word) for word in (rest if name == "export" else [name, *rest])]
    if not all(pairs):
        return None
    values = {it[1]: unquoted(it[2]) for it in pairs if it}
    if name == "export":
        return replace(call.with_env(values), unexported=call.unexported - {*values})
    return replace(call.with_env(values), unexported=call.unexported | values.keys() - {*call.env})


def _moved(call: CiCommand, name: str, place: str) -> CiCommand:
    if name == "popd":
        *rest, folder = call.came_from or [call.folder]
        return replace(call, folder=folder, came_from=tuple(rest))
    if name == "pushd":
        call = replace(call, came_from=(*call.came_from, call.folder))
    if place == "-":
        return replace(call, folder=call.last_folder)
    return call if "$" in place else call.inside(unquoted(place))


def _without_assignments(call: CiCommand) -> CiCommand:
    parts = words(re.sub(r"^(cross-env|env) ", "", call.text))
    while is_simple(call.text) and len(parts) > 1 and (pair := ASSIGNMENT.match(parts[0])):
        parts = parts[1:]
        call = call.with_env({pair[1]: unquoted(pair[2])}).running(" ".join(parts))
    return call
