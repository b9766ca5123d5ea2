"""The commands that evidently install a project's dependencies."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Collection

from ..project import FOR_TESTS, FOR_WORK, LOCKS, Project
from ..runners import has_python_tests

OTHERS = {"go.mod": "go mod download", "Cargo.toml": "cargo fetch"}
NEED_PYTEST = """# installing pytest
python3 -c 'import pytest' 2>/dev/null && exit
[ -d "$HOME/venv" ] || uv venv -q --system-site-packages "$HOME/venv"
uv pip install -q --python "$HOME/venv" pytest"""
# With no lock file, the newest pytest may have dropped a hook that one of its plugins still uses.
FIT_PYTEST = """# fitting pytest to its plugins
cd "$(mktemp -d)"
for _ in 1 2 3; do
  python3 -m pytest --co 2>&1 | grep -q PluginValidationError || break
  uv pip install -q "pytest<$(python3 -c 'import pytest; print(pytest.version_tuple[0])')" || break
done"""
# The pnpm that writes each version of the lock file; a later one refuses it, or an older Node.
PNPM_FOR_LOCK = {"5": "pnpm@7", "6": "pnpm@8", "9": "pnpm@10"}
EXTENSIONS = re.compile(r"\b(ext[_-]modules|cythonize|rust_extensions|cffi_modules)\b")
# Backends that compile, and the programs that they fetch for themselves when they are isolated.
COMPILING_BACKENDS = {"mesonpy": ["ninja"], "scikit_build_core": ["cmake", "ninja"], "maturin": []}
PLAIN_REQUIREMENT = re.compile(r"[A-Za-z][\w.-]*(\[[\w,-]+\])?\s*([<>=!~][^:{]*)?|-r\s*[\w./-]+")


def install_commands(project: Project, locked: bool = True) -> list[str]:
    """Without `locked`, a manifest may be ahead of its lock file."""
    return [
        *(_python(project, locked) if project.uses_python else []),
        *([NEED_PYTEST] if has_python_tests(project) else []),
        *_node(project, locked),
        *(command for file, command in OTHERS.items() if project.has(file)),
    ]


def compiles_extensions(project: Project) -> bool:
    declared = EXTENSIONS.search(project.text("setup.py") + project.text("pyproject.toml"))
    return bool(declared) or _backend(project) in COMPILING_BACKENDS


def install_build_tools(project: Project) -> str:
    """A candidate is built offline, so what an isolated build would fetch is installed once."""
    named = project.table("pyproject.toml", "build-system").get("requires")
    needs = [*map(str, named)] if isinstance(named, list) else ["setuptools", "wheel"]
    needs += COMPILING_BACKENDS.get(_backend(project), [])
    install = shlex.join(["uv", "pip", "install", "-q", "--", *needs])
    return f"# installing what builds the extensions\n{install} || true"


def _backend(project: Project) -> str:
    return str(project.table("pyproject.toml", "build-system").get("build-backend")).split(".")[0]


def _python(project: Project, locked: bool) -> list[str]:
    extras = _for_tests(project.table("pyproject.toml", "project", "optional-dependencies"))
    groups = _for_tests(project.table("pyproject.toml", "dependency-groups"))
    options = [f"--group={group}" for group in groups]
    workspace = project.table("pyproject.toml", "tool", "uv", "workspace")
    if (project.is_package or workspace) and project.nearest("uv.lock"):
        options += ["--frozen"] * locked + ["--all-packages"] * bool(workspace)
        options += [f"--extra={extra}" for extra in extras]
        return [shlex.join(["uv", "sync", "-q", "--inexact", *options])]
    if project.table("pyproject.toml", "tool", "poetry") or project.has("poetry.lock"):
        return ["uvx -q poetry lock"] * (not locked) + ["uvx -q poetry install -n --all-extras"]
    options += [word for name in project.requirements for word in ("-r", name)]
    if not (extras or options):
        options = _for_task_runners(project)
    # An extra that setup.py does not define is only a warning.
    extras = extras if project.table("pyproject.toml", "project") else list(FOR_TESTS)
    wanted = ",".join(dict.fromkeys([*extras, *re.findall(r"[\w-]+", _tox(project, "extras"))]))
    package = ["-e", f".[{wanted}]" if wanted else "."] if project.is_package else []
    return [shlex.join(["uv", "pip", "install", "-q", *package, *options]), FIT_PYTEST]


def _for_tests(groups: Collection[str]) -> list[str]:
    return [g for g in groups if g in FOR_TESTS] or [g for g in groups if g in FOR_WORK]


def _for_task_runners(project: Project) -> list[str]:
    """What the tests need, where only tox, Hatch or PDM is told."""
    lines = [line.partition(" #")[0].strip() for line in _tox(project, "deps").splitlines()]
    found = list(filter(PLAIN_REQUIREMENT.fullmatch, lines))
    for name in ("default", "hatch-test", *FOR_TESTS):
        table = project.table("pyproject.toml", "tool", "hatch", "envs", name)
        found += [*table.get("dependencies", ()), *table.get("extra-dependencies", ())]
    pdm = project.table("pyproject.toml", "tool", "pdm", "dev-dependencies")
    found += [each for group in _for_tests(pdm) for each in pdm[group]]
    return [re.sub(r"^-r\s+", "-r", str(each)) for each in found if "{" not in str(each)]


def _tox(project: Project, key: str) -> str:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(project.text("tox.ini"))
    except configparser.Error:
        return ""
    lines = parser.get("testenv", key, fallback="").replace("{toxinidir}/", "").splitlines()
    return "\n".join(line for line in lines if not re.match(r"[\w{},!.-]+:\s", line))


def _node(project: Project, locked: bool) -> list[str]:
    manifest = project.table("package.json")
    needs = any(manifest.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    if not (needs or (manifest and project.nearest("pnpm-workspace.yaml"))):
        return []
    manager = project.node_manager
    lock = project.nearest(*(name for name in LOCKS if LOCKS[name] == manager))
    there = f"cd {folder} && " if (folder := posixpath.dirname(lock or "")) else ""
    if manager == "npm":
        return [there + ("npm ci" if lock and locked else "npm install")]
    package = _manager_package(project, project.text(lock) if lock else "")
    frozen = " --immutable" if package.startswith("@yarnpkg") else " --frozen-lockfile"
    install = f"{manager} install{frozen if lock and locked else ''}"
    return [f"npm install -g {shlex.quote(package)}", there + install]


def _manager_package(project: Project, lock: str) -> str:
    manager, version = project.node_manager, project.declared_manager.partition("@")[2]
    version = version.partition("+")[0]
    if manager == "yarn":
        # Yarn 2 and later are published under another name.
        modern = not version.startswith("1.") if version else "\n__metadata:" in lock
        return f"@yarnpkg/cli-dist@{version or 4}" if modern else f"yarn@{version or 1}"
    written = re.match(r"lockfileVersion:\W*(\d+)", lock)
    return (
        f"pnpm@{version}" if version else PNPM_FOR_LOCK.get(written[1] if written else "9", "pnpm")
    )
