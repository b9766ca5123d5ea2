"""Flattens tox environments into their install commands and their own commands."""

import configparser
import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...workspace.project import Project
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
from .shell import CiCommand, option

CONDITION = re.compile(r"([\w{},!. -]+):(?:\s+(.*)|$)")
SUBSTITUTION = re.compile(r"(?<![\\$])\{([^{}]*)\}")
INTERPRETER = re.compile(r"py\d*|pypy\d*|py3\.\d+|3\.\d+t?|py3\d+t")
UNSTABLE = re.compile(r"main|master|dev|latest|min|lowest|oldest|pypy|pre\b")
MOST_ENVS = 500
PLACES = {
    **dict.fromkeys(("envpython", "env_python", "basepython"), "python"),
    **dict.fromkeys(("envtmpdir", "env_tmp_dir", "envlogdir", "temp_dir"), "/tmp"),
    **dict.fromkeys(("toxworkdir", "work_dir", "envdir", "env_dir"), "/tmp"),
    **dict.fromkeys(("envbindir", "env_bin_dir"), "$VIRTUAL_ENV/bin"),
    "/": "/",
    ":": ":",
}
Sections = dict[str, dict[str, str]]


def tox_sections(project: Project) -> tuple[str, Sections]:
    """The name of tox's file, and its settings as tox.ini would spell them."""
    table = project.table("pyproject.toml", "tool", "tox")
    if project.has("tox.ini"):
        return "tox.ini", _from_ini(limited_text(project, "tox.ini"))
    if "[tox:tox]" in project.text("setup.cfg"):
        return "setup.cfg", _from_ini(
            limited_text(project, "setup.cfg").replace("[tox:tox]", "[tox]")
        )
    if legacy := as_text(table.get("legacy_tox_ini")):
        return "pyproject.toml", _from_ini(legacy)
    name, table = ("pyproject.toml", table) if table else ("tox.toml", project.table("tox.toml"))
    tables = {"tox": table, "testenv": as_table(table, "env_run_base")} if table else {}
    tables |= {f"testenv:{key}": as_table(env) for key, env in as_table(table, "env").items()}
    return name, {
        title: {key.replace("_", ""): _ini_value(key, value) for key, value in each.items()}
        for title, each in tables.items()
    }


def _from_ini(text: str) -> Sections:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise UnreadableCi("tox's settings are not valid") from error
    return {
        name: {key.replace("_", ""): value for key, value in parser[title].items()}
        for title in parser.sections()
        for name in _generated(title)
    }


def _ini_value(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name}={as_text(each)}" for name, each in value.items())
    if not key.startswith("commands"):
        return "\n".join(as_texts(value))
    commands = (
        [as_texts(as_table(w).get("default", w)) for w in as_list(c)] for c in as_list(value)
    )
    return "\n".join(
        " ".join(word if "{" in word else shlex.quote(word) for word in itertools.chain(*command))
        for command in commands
    )


def _generated(text: str) -> list[str]:
    """`py{39,310}-a, lint` as three names."""
    names: list[str] = []
    for name in re.findall(r"(?:\{[^{}]*\}|[^,\s{}])+", re.sub(r"#.*", "", text)):
        parts = [
            _choices(part) if at % 2 else [part] for at, part in enumerate(re.split("[{}]", name))
        ]
        names += map(
            "".join, itertools.islice(itertools.product(*parts), max(0, MOST_ENVS - len(names)))
        )
    return names


def _choices(text: str) -> list[str]:
    if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", text):
        return [str(number) for number in range(int(span[1]), int(span[2]) + 1)]
    return [each.strip() for each in text.split(",")]


@dataclass(frozen=True)
class ToxEnv:
    sections: Sections
    name: str
    call: CiCommand
    posargs: str = ""
    root: str = "."  # the way to tox's folder from where the commands run
    packages: str = "."  # the folder of the source, which stands for site-packages

    def lines(self, key: str, section: str = "", depth: int = 0) -> list[str]:
        """A setting's lines that apply to this environment, with their substitutions made."""
        titles = [section] if section else [f"testenv:{self.name}", "testenv"]
        tables = (self.sections.get(title, {}) for title in titles)
        raw = next((table[key] for table in tables if key in table), "") if depth < 3 else ""
        kept = (
            self._applying(line.partition(" #")[0].strip())
            for line in re.sub(r" *\\\n", " ", raw).splitlines()
        )
        text = "\n".join(kept)
        for _ in range(3):
            if (
                len(text) > MOST_CHARACTERS // 10
                or len(SUBSTITUTION.findall(text)) > 60 // 3**depth
            ):
                raise UnreadableCi("tox's settings have too many substitutions")
            text = SUBSTITUTION.sub(lambda match: self._substituted(match, depth), text)
        return [
            line.strip().replace("$VIRTUAL_ENV/bin/", "")
            for line in text.splitlines()
            if line.strip()
        ]

    def _applying(self, line: str) -> str:
        if not (match := CONDITION.fullmatch(line)):
            return line
        factors = {*self.name.split("-"), "linux"}
        applies = any(
            all((part.lstrip("!") in factors) != part.startswith("!") for part in name.split("-"))
            for name in _generated(match[1])
        )
        return (match[2] or "") if applies else ""

    def _substituted(self, match: re.Match[str], depth: int) -> str:
        kind, _, rest = match[1].partition(":")
        if reference := re.fullmatch(r"\[(.+)\](\w+)", match[1]):
            return "\n".join(self.lines(reference[2].replace("_", ""), reference[1], depth + 1))
        if kind == "env":
            name, _, default = rest.partition(":")
            own = self.variables(depth + 2) if depth == 0 else {}
            return own.get(name, self.call.env.get(name, default))
        named = {
            "posargs": self.posargs or rest,
            "tty": "",
            "envname": self.name,
            "env_name": self.name,
        }
        named |= dict.fromkeys(("toxinidir", "tox_root"), self.root)
        source = posixpath.join(self.root, self.packages).removesuffix("/.")
        named |= dict.fromkeys(("envsitepackagesdir", "env_site_packages_dir"), source)
        return named.get(kind, PLACES.get(match[1], match[0]))

    def variables(self, depth: int = 0) -> dict[str, str]:
        pairs = (line.partition("=") for line in self.lines("setenv", depth=min(depth, 1)))
        return {name.strip(): value.strip() for name, equals, value in pairs if equals}

    def requirements(self) -> list[str]:
        return [re.sub(r"^(-[rce])\s*(\./(?=.))?", r"\1", line) for line in self.lines("deps")]

    def listed(self, key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(self.lines(key)))

    def commands(self, project: Project) -> Iterator[CiCommand]:
        skips = [*self.lines("skipinstall"), *self.lines("package")]
        is_package = project.has("setup.py") or project.table("pyproject.toml").keys() - {"tool"}
        installs = is_package and not {"true", "skip"} & {each.lower() for each in skips}
        groups = [f"--group={group}" for group in self.listed("dependencygroups")]
        package = editable(self.listed("extras")) if installs else []
        yield self.call.running(pip_install([*package, *groups, *self.requirements()]))
        # A folder that only tox makes serves to test the installed copy, which here is the source.
        folder = "".join(self.lines("changedir"))
        call = self.call.inside(folder if _is_folder(project, folder) else ".")
        way_up = posixpath.relpath(f"/{self.call.folder}", f"/{call.folder}")
        root = way_up if way_up == "." else f"$PWD/{way_up}"
        there = replace(self, root=root, packages="src" if _is_folder(project, "src") else ".")
        call = call.with_env(there.variables())
        for line in (*there.lines("commandspre"), *there.lines("commands")):
            yield call.running(f"{line[1:].strip()} || true" if line[0] == "-" else line)


def _is_folder(project: Project, name: str) -> bool:
    start = f"{project.path(name)}/"
    return any(path.startswith(start) for path in project.paths)


def tox(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand]:
    file, sections = tox_sections(project)
    if not sections:
        raise UnreadableCi("tox's settings were not found")
    if "--notest" in arguments:
        return []
    posargs = " ".join(arguments[arguments.index("--") + 1 :]) if "--" in arguments else ""
    found: list[CiCommand] = []
    for name in _chosen(arguments, call, sections):
        label = "test" if _is_versioned(name) else name
        task = call.task(label, f"{project.path(file)}, environment {name}")
        found += ToxEnv(sections, name, task, posargs).commands(project)
    return found


def default_environment(project: Project) -> tuple[list[str], list[str]]:
    """The requirements and the extras that every test environment has."""
    try:
        env = ToxEnv(tox_sections(project)[1], "py", CiCommand("", ""))
        return env.requirements(), env.listed("extras")
    except UnreadableCi:
        return [], []


def _chosen(arguments: list[str], call: CiCommand, sections: Sections) -> list[str]:
    """The environments that the call names. Of those that differ by versions, only the best."""
    own = "py" + call.python.replace(".", "")
    named = option(arguments, "-e") + [word[2:] for word in arguments if re.match(r"-e\w", word)]
    names = _generated(",".join(named) or call.env.get("TOXENV", ""))
    if not names or any("$" in each for each in named):
        names = _generated(sections.get("tox", {}).get("envlist", "")) or ["py"]
        mapping = re.search(rf"(?m)^{re.escape(call.python)} *[:=](.*)", _python_map(sections))
        factors = option(arguments, "-f") or (_generated(mapping[1]) if mapping else [])
        names = [
            n for n in names if any({*f.split("-")} <= {*n.split("-")} for f in factors)
        ] or names

    def rank(name: str) -> tuple[object, ...]:
        is_own = bool({own, call.python, "py", "py3"} & {*name.split("-")})
        return is_own, not UNSTABLE.search(name), [int(n) for n in re.findall(r"\d{1,9}", name)]

    best = sorted(filter(_is_versioned, names), key=rank, reverse=True)[:1]
    best = [own if name == "py" and "testenv:py" not in sections else name for name in best]
    return [*best, *(name for name in names if not _is_versioned(name))][:20]


def _python_map(sections: Sections) -> str:
    return (sections.get("gh-actions") or sections.get("gh", {})).get("python", "")


def _is_versioned(name: str) -> bool:
    return any(map(INTERPRETER.fullmatch, name.split("-")))
