import json

import pytest

from tenet import languages
from tenet.languages.node import Node
from tenet.languages.python.install import DOWNGRADE_PYTEST
from tenet.languages.recipe import install_commands
from tenet.languages.scripts import builds_itself, invoked
from tenet.workspace.project import Project
from tenet.workspace.sandbox.registries import registry_access

PACKAGE = "[project]\nname = 'a'\n"
NEEDS = {"devDependencies": {"jest": "1"}}


def project(files, workdir="."):
    texts = {path: json.dumps(it) if isinstance(it, dict) else it for path, it in files.items()}
    return Project(texts, lambda path: texts[path].encode(), workdir)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (
            {"pyproject.toml": f"{PACKAGE}[dependency-groups]\ntests = []", "uv.lock": ""},
            ["uv sync -q --inexact --group=tests --frozen"],
        ),
        (
            {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['a']", "uv.lock": ""},
            ["uv sync -q --inexact --frozen --all-packages"],
        ),
        ({"pyproject.toml": PACKAGE, "poetry.lock": ""}, ["uvx -q poetry install -n --all-extras"]),
        (
            {
                "pyproject.toml": PACKAGE,
                "tox.ini": "[testenv]\nextras = cli\ndeps =\n mock>=1\n py38: old",
            },
            ["uv pip install -q -e '.[cli]' 'mock>=1'", DOWNGRADE_PYTEST],
        ),
        (
            {"package.json": NEEDS, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
            ["npm install -g pnpm@8", "pnpm install --frozen-lockfile"],
        ),
        (
            {"package.json": NEEDS | {"packageManager": "yarn@4.1.0+sha1.0"}, "yarn.lock": ""},
            ["npm install -g @yarnpkg/cli-dist@4.1.0", "yarn install --immutable"],
        ),
    ],
)
def test_evident_setup(files, commands):
    assert install_commands(project(files)) == commands


@pytest.mark.parametrize(
    ("scripts", "guard"),
    [
        ({"test": "tsc && jest"}, "npm test"),
        ({"test": "./check"}, "npm test"),
        ({"test": "jest && eslint ."}, "eslint . && jest"),
        (
            {"test": "run-s build unit", "unit": "vitest run", "build": "x"},
            "npm run build && vitest run",
        ),
    ],
)
def test_the_evident_guard_ends_with_its_runner(scripts, guard):
    assert languages.test_commands(project({"package.json": {"scripts": scripts}})) == [guard]


def entering(folder):
    return f"cd {folder} && PATH=$PWD/node_modules/.bin:$PATH && "


def test_a_workspace_has_a_suite_for_each_package_with_tests():
    tested = {"scripts": {"test": "vitest", "build": "tsc"}}
    files = {
        "package.json": {"scripts": {"test": "pnpm -r test"}},
        "pnpm-lock.yaml": "",
        "pnpm-workspace.yaml": "packages:\n  - './p/*' # all\n  - '!p/old'\nother:\n  - q",
        "p/core/package.json": tested | {"name": "core"},
        "p/ui/package.json": tested | {"dependencies": {"core": "workspace:*"}},
        "p/old/package.json": tested,
        "p/docs/package.json": {},
        "q/package.json": tested,
    }

    core, ui = Node().suites(project(files))

    assert (core.folder, core.before, ui.folder) == ("p/core", entering("p/core"), "p/ui")
    assert ui.before.endswith("/p/core && pnpm run build) && ")
    assert entering("p/ui") + Node().suites(project(files, "p/ui"))[0].before == ui.before


def test_a_local_index_brings_the_files_beside_it(tmp_path, monkeypatch):
    (index := tmp_path / "index/simple").mkdir(parents=True)
    monkeypatch.setenv("PIP_INDEX_URL", f"file://{index}")
    assert index.parent in registry_access().files

    monkeypatch.setenv("HOME", str(index.parent))
    assert index.parent not in registry_access().files


def test_each_run_of_the_runner_is_a_suite():
    script = "jest unit && jest slow && jest --env edge --no-coverage"

    guards = languages.test_commands(project({"package.json": {"scripts": {"test": script}}}))

    assert guards == ["jest --env edge --no-coverage && jest unit", "jest slow"]


def test_pytest_is_told_of_a_unittest_file():
    assert languages.test_commands(project({"test.py": ""}))[0].endswith("python_files=test*.py'")
    assert languages.test_commands(project({"package/test.py": ""})) == []


def test_go_and_rust_are_installed_and_tested_by_their_own_tools():
    both = project({"go.mod": "", "Cargo.toml": ""})

    assert install_commands(both) == ["go mod download", "cargo fetch"]
    assert [line.split()[0] for line in languages.test_commands(both)] == ["go", "cargo"]
    assert all(map(languages.MANIFEST.search, ["a/go.sum", "Cargo.lock"]))


def test_the_runners_alone_leave_out_the_linters():
    files = {"package.json": {"scripts": {"test": "eslint . && jest"}}, "test_a.py": ""}

    assert languages.runner_commands(project(files)) == ["python3 -m pytest -q", "jest"]


def test_a_line_is_followed_through_make_and_scripts():
    scripts = {"test": "run-s unit", "preunit": "tsc", "unit": "node check.js", "x": "node x.js"}
    files = {"Makefile": "test:\n\tnpm test\n", "package.json": {"scripts": scripts}}
    found = project(files | {"check.js": "", "x.js": ""})

    assert invoked("make test", found) == ["check.js", "Makefile"]
    assert builds_itself("make test", found) and not builds_itself("npm run x", found)
