"""Installing a Python project's dependencies with uv or Poetry."""

import json
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

from ...workspace.project import Project
from ...workspace.sandbox.session import Session
from ...workspace.sandbox.toolchain import Toolchain
from ..ci.tox import default_environment

TEST_GROUPS = ("test", "tests", "testing")
DEV_GROUPS = ("dev", "develop", "development")
ROLES = "|".join((*TEST_GROUPS, *DEV_GROUPS, "base"))
REQUIREMENTS = re.compile(rf"((({ROLES})[-_/])?requirements([-_/]({ROLES}))?)\.txt")
INSTALL_PYTEST = """# installing pytest
python3 -c 'import pytest' 2>/dev/null && exit
[ -d "$HOME/venv" ] || uv venv -q --system-site-packages "$HOME/venv"
uv pip install -q --python "$HOME/venv" pytest"""
# With no lock file, the newest pytest may have dropped a hook that one of its plugins still uses.
DOWNGRADE_PYTEST = """# choosing a pytest version that its plugins support
cd "$(mktemp -d)"
for _ in 1 2 3; do
  python3 -m pytest --co 2>&1 | grep -q PluginValidationError || break
  uv pip install -q "pytest<$(python3 -c 'import pytest; print(pytest.version_tuple[0])')" || break
done"""
EXTENSIONS = re.compile(r"\b(ext[_-]modules|cythonize|rust_extensions|cffi_modules)\b")
# Backends that compile, and the programs that they fetch for themselves when they are isolated.
COMPILING_BACKENDS = {"mesonpy": ["ninja"], "scikit_build_core": ["cmake", "ninja"], "maturin": []}
PLAIN_REQUIREMENT = re.compile(r"[A-Za-z][\w.-]*(\[[\w,-]+\])?\s*([<>=!~][^:{]*)?|-r\s*[\w./-]+")


def is_package(project: Project) -> bool:
    declared = project.table("pyproject.toml").keys() & {"project", "build-system"}
    poetry = project.table("pyproject.toml", "tool", "poetry")
    return bool(declared or poetry) or project.has("setup.py")


def requirements(project: Project) -> list[str]:
    return list(filter(REQUIREMENTS.fullmatch, project.matching(re.compile(r"\.txt$"))))


def uses_python(project: Project) -> bool:
    workspace = project.table("pyproject.toml", "tool", "uv", "workspace")
    return is_package(project) or bool(workspace or requirements(project))


def make_venv(toolchain: Toolchain, with_pip: bool = False) -> str:
    """Make the virtualenv. uv picks a Python by .python-version and requires-python."""
    others = shlex.quote(":".join(map(str, toolchain.pythons)))
    make = f'# making a virtualenv\nPATH="$PATH":{others} uv venv -q "$HOME/venv"'
    make += " --python-preference system"
    return f'{make} && "$HOME/venv/bin/python" -m ensurepip --default-pip' if with_pip else make


def make_editable(session: Session) -> list[str]:
    """Reinstall the project as editable.

    After `pip install .`, evals would measure the installed copy and never the candidate.
    """
    commands, inside = [], Path(session.sandbox.work).parent
    for record in session.upper.glob("*/**/lib/python*/site-packages/*.dist-info/direct_url.json"):
        if not record.resolve().is_relative_to(session.upper.resolve()):
            continue
        origin = json.loads(record.read_bytes())
        source = unquote(origin["url"].removeprefix("file://"))
        copied = "dir_info" in origin and not origin["dir_info"].get("editable")
        if copied and Path(source).is_relative_to(session.sandbox.work):
            venv = inside / record.parents[4].relative_to(session.upper)
            install = ["uv", "pip", "install", "-q", "--no-deps", "--reinstall"]
            commands.append(shlex.join([*install, "--python", str(venv), "-e", source]))
    return commands


def compiles_extensions(project: Project) -> bool:
    declared = EXTENSIONS.search(project.text("setup.py") + project.text("pyproject.toml"))
    return bool(declared) or _backend(project) in COMPILING_BACKENDS


def install_build_tools(project: Project) -> str:
    """Install the build requirements during setup, because candidates are built offline."""
    named = project.table("pyproject.toml", "build-system").get("requires")
    needs = [*map(str, named)] if isinstance(named, list) else ["setuptools", "wheel"]
    needs += COMPILING_BACKENDS.get(_backend(project), [])
    install = shlex.join(["uv", "pip", "install", "-q", "--", *needs])
    return f"# installing what builds the extensions\n{install} || true"


def _backend(project: Project) -> str:
    return str(project.table("pyproject.toml", "build-system").get("build-backend")).split(".")[0]


def install_dependencies(project: Project, locked: bool) -> list[str]:
    extras = _test_groups(project.table("pyproject.toml", "project", "optional-dependencies"))
    groups = _test_groups(project.table("pyproject.toml", "dependency-groups"))
    options = [f"--group={group}" for group in groups]
    workspace = project.table("pyproject.toml", "tool", "uv", "workspace")
    has_lock = bool(project.nearest("uv.lock"))
    # A workspace's root may be no package, and then only `uv sync` installs its members.
    if (is_package(project) and has_lock) or (workspace and not is_package(project)):
        options += ["--frozen"] * (locked and has_lock) + ["--all-packages"] * bool(workspace)
        options += [f"--extra={extra}" for extra in extras]
        return [shlex.join(["uv", "sync", "-q", "--inexact", *options])]
    if project.table("pyproject.toml", "tool", "poetry") or project.has("poetry.lock"):
        return ["uvx -q poetry lock"] * (not locked) + ["uvx -q poetry install -n --all-extras"]
    options += [word for name in requirements(project) for word in ("-r", name)]
    if not (extras or options):
        options = _task_runner_requirements(project)
    # An extra that setup.py does not define is only a warning.
    extras = extras if project.table("pyproject.toml", "project") else list(TEST_GROUPS)
    wanted = ",".join(dict.fromkeys([*extras, *default_environment(project)[1]]))
    package = ["-e", f".[{wanted}]" if wanted else "."] if is_package(project) else []
    return [shlex.join(["uv", "pip", "install", "-q", *package, *options]), DOWNGRADE_PYTEST]


def _test_groups(groups: Collection[str]) -> list[str]:
    return [g for g in groups if g in TEST_GROUPS] or [g for g in groups if g in DEV_GROUPS]


def _task_runner_requirements(project: Project) -> list[str]:
    """The tests' dependencies, where only the settings of tox, Hatch or PDM name them."""
    found = list(filter(PLAIN_REQUIREMENT.fullmatch, default_environment(project)[0]))
    for name in ("default", "hatch-test", *TEST_GROUPS):
        table = project.table("pyproject.toml", "tool", "hatch", "envs", name)
        found += [*table.get("dependencies", ()), *table.get("extra-dependencies", ())]
    pdm = project.table("pyproject.toml", "tool", "pdm", "dev-dependencies")
    found += [each for group in _test_groups(pdm) for each in pdm[group]]
    return [re.sub(r"^-r\s+", "-r", str(each)) for each in found if "{" not in str(each)]
