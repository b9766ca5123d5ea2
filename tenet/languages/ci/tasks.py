"""The commands behind a call to Make, a package script, a shell script, Hatch, PDM or Poe."""

import fnmatch
import re
import shlex
from collections.abc import Iterator

from ...workspace.project import Project
from ..node.packages import members, package_manager
from ..scripts import scripts_of
from .documents import (
    MOST_CHARACTERS,
    UnreadableCi,
    as_list,
    as_table,
    as_text,
    as_texts,
    limited_text,
)
from .offline import editable, pip_install
from .roles import program_role
from .shell import ASSIGNMENT, CiCommand, option, unquoted

MAKE_VARIABLE = re.compile(r"(?m)^(?:export +)?([\w.-]+)[ \t]*([:?+]{0,2})=[ \t]*([^#\n]*)")
MAKE_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]")
MAKE_RULE = re.compile(r"(?m)^([\w$][^:=#\n]*+)::?(?!=)([^#\n]*+).*((?:\n(?:\t.*|#.*|(?=\n)))*+)")
FOLDER_OPTIONS = ("--prefix", "--cwd", "-C", "--dir")
MEMBER_OPTIONS = ("--filter", "-F", "--workspace", "-w")
ALL_MEMBERS = {"-r", "--recursive", "--workspaces", "-ws"}


def make(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand] | None:
    folders = option(arguments, "-C", "--directory")
    call, project = call.inside("".join(folders)), project.at("".join(folders))
    name = next(
        filter(project.has, [*option(arguments, "-f"), "GNUmakefile", "Makefile"]), "makefile"
    )
    text = re.sub(r"\\\n[ \t]*", " ", limited_text(project, name))
    given = {it[1]: unquoted(it[2]) for it in map(ASSIGNMENT.match, arguments) if it}
    rules = make_rules(text, {**call.env, "MAKE": "make", "CURDIR": "."}, given)
    targets = [word for word in arguments if word in rules]
    named = [word for word in arguments if re.fullmatch(r"[a-z][\w:-]*", word)]
    if not targets and set(named) - set(folders):
        return None
    overrides = [word for word in arguments if ASSIGNMENT.match(word)]
    found = []
    for target in targets or list(rules)[:1]:
        needs, recipe = rules[target]
        task = call.task(target, f"{project.path(name)}, target {target}")
        found += [task.running(" ".join(["make", it, *overrides])) for it in needs if it in rules]
        found += [task.running(line) for line in recipe]
    return found


def make_rules(
    text: str, defaults: dict[str, str], given: dict[str, str]
) -> dict[str, tuple[list[str], list[str]]]:
    """Each target's prerequisites and shell lines."""
    values = dict(defaults)
    for name, kind, value in MAKE_VARIABLE.findall(text):
        if kind != "?" or name not in values:
            values[name] = f"{values.get(name, '') if kind == '+' else ''} {value}".strip()
    values |= given
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, needs, recipe in MAKE_RULE.findall(text):
        lines = [line.strip().lstrip("@+") for line in _expand(recipe, values).splitlines()]
        lines = [f"{line[1:]} || true" if line[0] == "-" else line for line in lines if line]
        for target in _expand(targets, values).split():
            before, earlier = rules.get(target, ([], []))
            rules[target] = before + _expand(needs, values).split(), lines or earlier
    return rules


def _expand(text: str, values: dict[str, str]) -> str:
    for _ in range(5):
        if sum(len(values.get(it, "")) for it in MAKE_REFERENCE.findall(text)) > MOST_CHARACTERS:
            raise UnreadableCi("the Makefile's variables are too long")
        text = MAKE_REFERENCE.sub(lambda it: values.get(it[1], "") if it[1] else "$$", text)
    return text.replace("$(shell ", "$(").replace("$$", "$")


def package_script(
    arguments: list[str], call: CiCommand, project: Project
) -> list[CiCommand] | None:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    folders, filters = option(own, *FOLDER_OPTIONS), option(own, *MEMBER_OPTIONS)
    skipped = (*folders, *filters, "run", "run-script")
    name = next((w for w in map(unquoted, own) if w[:1] != "-" and w not in skipped), "")
    call, project = call.inside("".join(folders)), project.at("".join(folders))
    if name in ("install", "ci", "i", "add") and "run" not in own:
        return None
    if filters or ALL_MEMBERS & {*own}:
        return list(_in_members(name, filters, call, project)) or None
    scripts, name = scripts_of(project), "test" if name == "t" else name
    rest = [
        word
        for word in arguments[[*map(unquoted, arguments), name].index(name) + 1 :]
        if word != "--"
    ]
    if name not in scripts:
        if "--if-present" in own:
            return []
        binary = not call.text.startswith("npm") and program_role(line := " ".join([name, *rest]))
        return [call.running(line)] if binary else None
    passed = (
        rest[len(own) - own.index(name) - 1 :]
        if call.text.startswith("npm") and name in own
        else rest
    )
    task = call.task(name, f"{project.path('package.json')}, script {name}")
    lines = (
        scripts.get(f"pre{name}"),
        " ".join([scripts[name], *passed]),
        scripts.get(f"post{name}"),
    )
    return [task.running(line) for line in lines if line]


def _in_members(
    name: str, filters: list[str], call: CiCommand, project: Project
) -> Iterator[CiCommand]:
    patterns = [each.removeprefix("./").strip("{}.") for each in filters if each[:1] != "!"] or [
        "*"
    ]
    for folder in members(project):
        names = folder, as_text(project.at(folder).table("package.json").get("name"))
        chosen = any(fnmatch.filter(names, pattern) for pattern in patterns)
        if chosen and name in scripts_of(project.at(folder)):
            yield call.inside(folder).running(shlex.join([package_manager(project), "run", name]))


def several_scripts(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand]:
    """npm-run-all and its like, which take patterns."""
    patterns = (unquoted(word).removeprefix("npm:") for word in arguments if word[0] != "-")
    names = [name for pattern in patterns for name in fnmatch.filter(scripts_of(project), pattern)]
    return [call.running(shlex.join([package_manager(project), "run", name])) for name in names]


def shell_script(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand] | None:
    name = next((unquoted(word) for word in arguments if word[0] != "-"), "")
    if not (
        project.has(name) and (name.endswith(".sh") or re.match(r"#!.*sh\b", project.text(name)))
    ):
        return None
    rest = " ".join(arguments[[*map(unquoted, arguments)].index(name) + 1 :])
    text = re.sub(r'"?\$\{?[@*]\}?"?', lambda _: rest, limited_text(project, name))
    return [call.task(name, project.path(name)).running(text)]


def hatch(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand] | None:
    action, *rest = [word for word in arguments if word[0] != "+"] or [""]
    if action == "fmt":
        return [call.running("uv tool install ruff; ruff check; ruff format")]
    if action not in ("run", "test") or (action == "run" and not rest):
        return None
    name, _, script = rest[0].rpartition(":") if action == "run" else ("hatch-test", "", "pytest")
    envs = project.table("pyproject.toml", "tool", "hatch", "envs")
    own = as_table(envs, name.partition(".")[0] or "default")
    env = own if action == "test" or own.get("detached") else as_table(envs, "default") | own
    needs = (
        []
        if env.get("detached") or env.get("skip-install")
        else editable(as_texts(env.get("features")))
    )
    needs += as_texts(env.get("dependencies")) + as_texts(env.get("extra-dependencies"))
    needs += [f"--group={group}" for group in as_texts(env.get("dependency-groups"))]
    needs += ["pytest"] * (action == "test")
    task = call.task(
        script, f"{project.path('pyproject.toml')}, Hatch environment {name or 'default'}"
    )
    task = task.with_env({key: as_text(it) for key, it in as_table(env, "env-vars").items()})
    lines = _hatch_lines(
        " ".join([script, *rest[1:] * (action == "run")]), as_table(env, "scripts")
    )
    return [task.running(line) for line in (pip_install(needs), *lines)]


def _hatch_lines(line: str, scripts: dict[str, object]) -> Iterator[str]:
    """A script may start with the name of another. Each is used once, so a cycle ends."""
    name, _, passed = line.partition(" ")
    if name not in scripts:
        yield line
    for each in as_texts(scripts.pop(name, None)):
        filled = re.sub(r"\{args(?::([^}]*))?\}", lambda it: passed or it[1] or "", each)
        yield from _hatch_lines(filled.strip(), scripts)


def pyproject_task(
    arguments: list[str], call: CiCommand, project: Project
) -> list[CiCommand] | None:
    """A task of PDM, Poe or taskipy."""
    tool = project.table("pyproject.toml", "tool")
    tasks = (
        as_table(tool, "pdm", "scripts")
        | as_table(tool, "poe", "tasks")
        | as_table(tool, "taskipy", "tasks")
    )
    name, *rest = [word for word in arguments if word not in ("run", "-v")] or [""]
    if name not in tasks:
        return [call.running(" ".join([name, *rest]))] if "run" in arguments else None
    table, task = (
        as_table(tasks[name]),
        call.task(name, f"{project.path('pyproject.toml')}, task {name}"),
    )
    body = (
        table.get("cmd")
        or table.get("shell")
        or table.get("composite")
        or table.get("sequence")
        or tasks[name]
    )
    if isinstance(table.get("cmd"), list):
        body = shlex.join(as_texts(body))
    lines = [as_text(as_table(each).get("cmd") or each) for each in as_list(body)]
    lines = [f"poe {line}" if line in tasks and line != name else line for line in lines]
    task = task.with_env({key: as_text(it) for key, it in as_table(table, "env").items()})
    return [
        task.running(" ".join([re.sub(r"\{args:?([^}]*)\}", r"\1", line), *rest])) for line in lines
    ]
