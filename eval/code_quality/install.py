"""Which tools a project has, and the commands that install the rest outside it."""

import configparser
import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import json5
import yaml

from tenet.languages import MANIFEST
from tenet.languages.tools import install_tool
from tenet.workspace.project import Project

from .sandbox.report import ClippyFlags, MypySettings

DEFAULT_VERSIONS = {"ruff": "<0.18", "mypy": "<3"}
PARSER = ["typescript@5.9"]  # later versions move the compiler out of JavaScript
LINTER = ["eslint@9", "@eslint/js@9", "typescript-eslint@8"]
ESLINT_FILES = [
    *(f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
]
REQUIREMENTS = re.compile(r"(requirements/)?[^/]+\.txt")
STUBS = re.compile(r"""(?m)(?:^|["'])(types-[a-zA-Z][\w-]*|[a-zA-Z][\w-]*-stubs)\s*["'=<>~;\n]""")
FEATURE_FLAG = re.compile(r"(?<= )(?:--(?:all|no-default)-features|(?:--features[= ])[\w,/-]+)")
LINT_FLAG = re.compile(r"(?<= )(?:-[AWD] ?|--(?:allow|warn|deny)[= ])[\w:-]+")
INSTALL_CLIPPY = "# installing clippy\ncargo clippy --version || rustup component add clippy"
# The tools get their own virtualenv. It sees the project's, so plugins load, but can't change it.
PYTHON_TOOLS = """# installing ruff and mypy
set -e
export UV_COMPILE_BYTECODE=0  # both come as machine code
site='import sysconfig; print(sysconfig.get_path("purelib"))'
installed='import importlib.metadata as m, sys; print("==" + m.version(sys.argv[1]))'
version() {{ [ -d "$HOME/venv" ] && python3 -I -c "$installed" "$1" 2>/dev/null || echo "$2"; }}
python=$(python3 -I -c 'import sys; print(sys.executable)')
uv venv -q --no-project --python "$python" "$HOME/quality"
uv pip install -q --no-config --python "$HOME/quality" {stubs} \\
  "ruff$(version ruff {ruff})" "mypy$(version mypy {mypy})"
[ ! -d "$HOME/venv" ] || echo "import site; site.addsitedir('$(python3 -I -c "$site")')" \\
  > "$("$HOME/quality/bin/python" -I -c "$site")/project.pth"
"""


def python_tools(project: Project) -> list[str]:
    versions = {name: shlex.quote(_version(project, name)) for name in DEFAULT_VERSIONS}
    stubs = [
        n + _locked_version(project, n) for n in sorted(set(STUBS.findall(_declared(project))))
    ]
    return [PYTHON_TOOLS.format(**versions, stubs=shlex.join(stubs))]


def node_tools(project: Project) -> list[str]:
    """Tenet's ESLint is left out only where the project's own linter covers every folder."""
    linter = own_linter(project)
    covered = linter == "biome" or (linter and project.nearest(*ESLINT_FILES))
    packages = shlex.join(PARSER if covered else PARSER + LINTER)
    install = f"npm install --silent --ignore-scripts --prefix . {packages}"
    return [f'# installing {packages}\nmkdir -p "$HOME/quality" && cd "$HOME/quality" && {install}']


def go_tools(project: Project) -> list[str]:
    """Each major version of golangci-lint reads only its own form of configuration."""
    if not (config := golangci_config(project)):
        return []
    is_second = re.search(
        r"""(?m)(^|[{,]\s*|^\s+(?="))"?version"?\s*[:=]\s*["']?2\b""", project.text(config)
    )
    return [install_tool("golangci-lint", ">=2.1,<3" if is_second else "1")]


def golangci_config(project: Project) -> str | None:
    return project.nearest(*(f".golangci.{end}" for end in ("yml", "yaml", "toml", "json")))


def rust_tools(project: Project) -> list[str]:
    return [INSTALL_CLIPPY]


def clippy_flags(guards: Sequence[str]) -> ClippyFlags:
    """The features and the lint levels that the project's own clippy command chooses."""
    calls = (call for guard in guards for call in re.findall(r"\bclippy\s[^;&|\n]*", guard))
    command = next(calls, "")
    return ClippyFlags(FEATURE_FLAG.findall(command), LINT_FLAG.findall(command))


def own_linter(project: Project) -> str | None:
    return "eslint" if has_eslint(project) else "biome" if has_biome(project) else None


def has_eslint(project: Project) -> bool:
    """Whether the project has ESLint and a configuration. xo, for one, installs it without any."""
    above = [f"{'../' * up}package.json" for up in range(project.workdir.count("/") + 2)]
    manifests = [*above, *project.matching(re.compile(r"/package\.json$"))]
    tables = (
        project.table(m, key) for m in manifests for key in ("devDependencies", "dependencies")
    )
    configured = any(re.search(r"(^|/)(eslint\.config\.|\.eslintrc)", p) for p in project.paths)
    inline = project.table("package.json", "eslintConfig")
    return bool(configured or inline) and any("eslint" in name for t in tables for name in t)


def has_biome(project: Project) -> bool:
    """Whether Biome is the project's linter. Many projects use it only to format."""
    if not (config := project.nearest("biome.json", "biome.jsonc")):
        return False
    with suppress(ValueError, RecursionError):  # Biome reports a broken file itself
        match json5.loads(project.text(config)):
            case {"linter": {"enabled": False}}:
                return False
    manifest = posixpath.join(posixpath.dirname(config), "package.json")
    return '"@biomejs/biome"' in project.text(manifest)


def mypy_settings(project: Project) -> MypySettings:
    file, table = _mypy_table(project)
    exclude = table.get("exclude", [])
    names_files = "/" not in file and bool(table.keys() & {"files", "packages", "modules"})
    patterns = [exclude.strip()] if isinstance(exclude, str) else exclude
    return MypySettings(file, list(filter(None, patterns)), names_files)


def _mypy_table(project: Project) -> tuple[str, dict[str, Any]]:
    for up in range(project.workdir.count("/") + 2):
        for file in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
            name, parser = "../" * up + file, configparser.RawConfigParser(strict=False)
            if file.endswith(".toml") and "mypy" in project.table(name, "tool"):
                return name, project.table(name, "tool", "mypy")
            with suppress(configparser.Error, KeyError):
                parser.read_string(project.text(name))
                return name, dict(parser["mypy"])
    return "", {}


def _declared(project: Project) -> str:
    """The project's requirements of every group, each at the start of a line or in quotes."""
    groups = ("dependency-groups", "project.optional-dependencies", "tool.poetry.group", "tool.uv")
    tables = [project.table("pyproject.toml", *group.split(".")) for group in groups]
    files = [name for name in project.matching(MANIFEST) if REQUIREMENTS.fullmatch(name)]
    return "\n".join([json.dumps(tables, default=str), *map(project.text, files), ""])


def _locked_version(project: Project, name: str) -> str:
    """`==VERSION`, if the lock file has one version of it."""
    lock = project.text(project.nearest("uv.lock", "poetry.lock", "pdm.lock") or "uv.lock")
    found = set(re.findall(rf'(?mi)^name = "{name}"\s+version = "([\w.]+)"', lock))
    return f"=={found.pop()}" if len(found) == 1 else ""


def _version(project: Project, name: str) -> str:
    """The version of a tool that the project asks for, or else Tenet's default."""
    asked = rf"""(?m)(?:^|["']){name}(?:\[\w+\])? *((?:[=~<>!]=|[<>]) *\d[\d.*, =<>!]*)"""
    stated = found[1].strip(", ") if (found := re.search(asked, _declared(project))) else ""
    return (
        _locked_version(project, name)
        or stated
        or _pre_commit_version(project, name)
        or DEFAULT_VERSIONS[name]
    )


def _pre_commit_version(project: Project, name: str) -> str:
    """`==VERSION`, if the project runs it as a pre-commit hook."""
    file = project.nearest(".pre-commit-config.yaml")
    text = project.text(file) if file else ""
    with suppress(yaml.YAMLError, TypeError, KeyError, RecursionError):
        for hook in yaml.load(text, yaml.BaseLoader)["repos"]:  # as text, or 1.10 would be 1.1
            if re.search(rf"/({name}-pre-commit|mirrors-{name})", hook["repo"]):
                # A hook that is pinned to a commit has its version in a comment.
                frozen = re.search(rf"{re.escape(hook['rev'])}\W+frozen: *(\S+)", text)
                version = re.match(r"v?(\d+\.[\d.]+)", frozen[1] if frozen else hook["rev"])
                return f"=={version[1]}" if version else ""
    return ""
