"""The versions of Python, Node, Go and Rust that a project pins, as lines of its setup."""

import re
from collections.abc import Iterator, Sequence

from ..workspace.project import Project
from ..workspace.sandbox.toolchain import Toolchain
from ..workspace.tools.catalog import NUMBER, TOOLS, ToolRequest, requested_tools

ALIASES = {"nodejs": "node", "golang": "go", "postgres": "postgresql", "mongo": "mongodb"}
ANY_VERSION = re.compile(r"|[*x]|(old)?stable|latest|current|node|system|lts(/\*|/-\d+)?")
LTS_NAMES = ("dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton")
NODE_LTS = {name: str(10 + 2 * index) for index, name in enumerate(LTS_NAMES)}
COMPARISON = re.compile(rf"(~=|[<>=!]=|[<>=^~])?\s*(?:v|go)?({NUMBER})((?:\.[x*])*)")
PROJECT_FILES = {
    "python": ("pyproject.toml", "setup.py", "requirements.txt"),
    "node": ("package.json",),
    "go": ("go.mod", "go.work"),
    "rust": ("Cargo.toml",),
}
PIN_FILES = r"\.tool-versions|rust-toolchain(\.toml)?|\.go-version|go\.work"


def install_tool(name: str, version: str = "") -> str:
    """The setup line that puts a tool first on PATH, wherever in the setup it stands.

    `version` is as projects write it: 3.12, 20.x, v22.1.0, ^20.9, >=1.21, lts/iron, stable, or
    empty for any. `name` is in `TOOLS`, or is any package on conda-forge.
    """
    return _request(name, version).line


def pinned_tools(project: Project, toolchain: Toolchain, own: Sequence[str] = ()) -> list[str]:
    """Setup lines for the project's toolchains, except those that `own` gives a version."""
    named, lines = {each.name for each in requested_tools(own) if each.version}, []
    for name, files in PROJECT_FILES.items():
        if name not in named and project.has(*files):
            pins = (_request(name, pin) for pin in _pins(name, project) if pin)
            request = next(filter(_is_fetchable, pins), ToolRequest(name))
            if request.version or not toolchain.which(TOOLS[name].probe[0]):
                lines.append(request.line)
    return lines


def _request(name: str, version: str) -> ToolRequest:
    return ToolRequest(ALIASES.get(name, name), _normalized(version.strip().lower()))


def _is_fetchable(request: ToolRequest) -> bool:
    """A label such as pypy3.10 or nightly is left to uv or rustup, which read the same file."""
    return bool(request.version and request.is_valid and request.specifier)


def _normalized(version: str) -> str:
    version = NODE_LTS.get(version.removeprefix("lts/"), version)
    if ANY_VERSION.fullmatch(version):
        return ""
    version = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", version)
    if COMPARISON.sub("", version).strip(" ,|"):
        return version
    if (single := COMPARISON.fullmatch(version)) and single[1] in (None, "=", "=="):
        return single[2]
    choices = (COMPARISON.findall(choice) for choice in re.split(r"\|+", version))
    return "|".join(",".join(_bound(*each) for each in choice) for choice in choices)


def _bound(operator: str, number: str, wildcard: str) -> str:
    """One comparison of npm, Cargo, Poetry or pip, as pip writes it."""
    parts = number.split(".")
    if operator in ("^", "~", "~="):
        kept = {"^": 1, "~": 2, "~=": max(1, len(parts) - 1)}[operator]
        return f">={number},=={'.'.join(parts[:kept])}.*"
    if operator == "<=" and len(parts) < 3:  # <=20 allows 20.1
        return f"<{'.'.join([*parts[:-1], str(int(parts[-1]) + 1)])}"
    if operator in ("", "=", "=="):
        return f"=={number}.*"
    return f"{operator}{number}{'.*' * (operator == '!=' and bool(wildcard))}"


def _pins(name: str, project: Project) -> Iterator[str]:
    """What the project says of a toolchain's version, the most exact first."""
    exact, allowed = {"python": _python, "node": _node, "go": _go, "rust": _rust}[name](project)
    yield from exact
    listed = re.findall(r"(?m)^(\w+)[ \t]+([^\s#]+)", _nearest_text(project, ".tool-versions"))
    yield from (version for tool, version in listed if ALIASES.get(tool, tool) == name)
    yield from allowed


def _python(project: Project) -> tuple[list[str], list[str]]:
    poetry = project.table("pyproject.toml", "tool", "poetry", "dependencies").get("python", "")
    required = project.table("pyproject.toml", "project").get("requires-python", poetry)
    pin = _first_line(project, ".python-version")
    # With a range too, the range would override a pin that only uv can read, such as pypy3.10.
    return [pin], [] if pin else [str(required)]


def _node(project: Project) -> tuple[list[str], list[str]]:
    volta, engines = (project.table("package.json", key) for key in ("volta", "engines"))
    pin = _first_line(project, ".nvmrc", ".node-version")
    return [pin, str(volta.get("node", ""))], [str(engines.get("node", ""))]


def _go(project: Project) -> tuple[list[str], list[str]]:
    """To Go, both `go` and `toolchain` name the oldest version that will do."""
    text = f"{_nearest_text(project, 'go.work')}\n{project.text('go.mod')}"
    named = re.findall(rf"(?m)^\s*(?:go\s+|toolchain\s+go)({NUMBER})", text)
    newest = max(named, key=lambda number: [*map(int, number.split("."))], default="")
    return [_first_line(project, ".go-version")], [newest and f">={newest}"]


def _rust(project: Project) -> tuple[list[str], list[str]]:
    file = project.nearest("rust-toolchain", "rust-toolchain.toml") or "rust-toolchain"
    pin = str(project.table(file, "toolchain").get("channel", _first_line(project, file)))
    tables = (
        project.table("Cargo.toml", *keys) for keys in (["package"], ["workspace", "package"])
    )
    oldest = [table.get("rust-version") for table in tables]
    return [pin], [] if pin else [f">={each}" for each in oldest if isinstance(each, str)]


def _nearest_text(project: Project, *names: str) -> str:
    return project.text(found) if (found := project.nearest(*names)) else ""


def _first_line(project: Project, *names: str) -> str:
    lines = (line.partition("#")[0].strip() for line in _nearest_text(project, *names).splitlines())
    return next(filter(None, lines), "")
