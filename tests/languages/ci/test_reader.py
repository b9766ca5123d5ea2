import json
from textwrap import dedent

import pytest
import yaml

from tenet.languages.ci.expressions import PartlyKnown, Unknown, evaluate
from tenet.languages.ci.matrix import chosen_combinations
from tenet.languages.ci.reader import read_ci
from tenet.languages.ci.steps import Role
from tenet.workspace.project import Project
from tenet.workspace.sandbox.toolchain import Toolchain

CI = ".github/workflows/ci.yml"
PACKAGE = {"pyproject.toml": "[project]\nname = 'a'\n"}


def read(files, workdir="."):
    project = Project(files, lambda path: dedent(files[path]).encode(), workdir)
    return read_ci(project, Toolchain((), (), (), (), (), {}))


def job(*steps, **keys):
    return {"steps": [{"run": it} if isinstance(it, str) else it for it in steps], **keys}


def workflow(on="pull_request", **jobs):
    return {CI: yaml.dump({"on": on, "jobs": jobs}, sort_keys=False)}


def listed(steps):
    return [f"{step.role}: {step.command}" for step in steps.steps]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.os == 'LINUX' && !matrix.missing", True),
        ("matrix.n >= 20 && 'new' || 'old'", "new"),
        ("contains(fromJSON('[\"20\"]'), matrix['n'])", True),
        ("format('py{0}', matrix.n)", "py20"),
        ("secrets.A && (failure() || false)", False),
        ("secrets.A == ''", Unknown("secrets.A")),
        ("github.sha", Unknown("sha")),
        ("1 +", Unknown("1 +")),
    ],
)
def test_expressions(expression, value):
    contexts = {"matrix": {"os": "linux", "n": "20"}, "github": PartlyKnown()}
    assert evaluate(expression, contexts) == value


@pytest.mark.parametrize(("own", "chosen"), [("3.11", "3.11"), ("3.8", "3.12")])
def test_the_matrix_gives_the_machines_version_or_else_the_newest_stable_one(own, chosen):
    matrix = {
        "os": ["windows-latest", "ubuntu-latest"],
        "python": ["3.9", "3.11", "3.12", "3.13", "3.14-dev", "pypy3.15"],
        "exclude": [{"os": "ubuntu-latest", "python": "3.13"}],
        "include": [{"os": "ubuntu-latest", "flag": "-x"}],
    }
    expected = {"os": "ubuntu-latest", "python": chosen, "flag": "-x"}
    assert chosen_combinations(matrix, {"py": own}) == [expected]


@pytest.mark.parametrize(
    ("on", "taken"),
    [
        (["push"], True),
        ({"merge_group": None}, True),
        ({"push": {"branches": ["**"]}}, True),
        ({"push": {"branches": ["main"]}}, False),
        ({"push": {"tags": ["*"]}}, False),
        ({"pull_request": {"types": ["closed"]}}, False),
        ("release", False),
    ],
)
def test_only_workflows_for_a_pull_request_are_read(on, taken):
    assert bool(read(workflow(on, test=job("go test ./..."))).steps) == taken


@pytest.mark.parametrize(
    ("script", "steps"),
    [
        ("pip install -U pip tox pytest\ncoverage run -p -m pytest", ["setup: pip install -U pytest", "test: python -m pytest"]),
        ('pip install dist/"$(ls dist | head -1)" six; pytest', ["setup: pip install -e . six", "test: pytest"]),
        ('pip install "$(ls dist/*.whl)[a,b]"; pytest', ["setup: pip install -e '.[a,b]'", "test: pytest"]),
        ("pip install -r dist/r.txt https://a.example/b.whl; pytest", ["setup: pip install -r dist/r.txt https://a.example/b.whl", "test: pytest"]),
        ("uv run --group t pytest", ["setup: uv sync --inexact --group=t", "test: pytest"]),
        ("export A=1\ncd app && python manage.py \\\n  test # all", ["test: cd app && python manage.py test"]),
        ("if [ -f r.txt ]; then pip install -r r.txt; fi; pytest", ["setup: if [ -f r.txt ]; then pip install -r r.txt; fi", "test: pytest"]),
        ("uvx ruff@1.2 format", ["setup: uv tool install ruff@1.2", "check: ruff format --check", "format: ruff format"]),
        ("npx prettier@3 -c .", ["setup: npm install -g prettier@3", "check: prettier --check .", "format: prettier --write ."]),
        ("cargo fmt --all -- --check", ["check: cargo fmt --all -- --check", "format: cargo fmt --all"]),
        ('test -z "$(gofmt -s -l .)"', ['check: test -z "$(gofmt -l -s . | tee /dev/stderr)"', "format: gofmt -w -s ."]),
        ("#\n# Why\n#\npytest -k a#b #", ["test: pytest -k a#b"]),
        ("eslint --fix .", ["check: eslint ."]),
        ("cargo llvm-cov --workspace --lcov --output-path l.info", ["test: cargo test --workspace"]),
        ("gofmt -l .", []),
        ("flake8 || true\nflake8 --exit-zero", []),
    ],
)  # fmt: skip
def test_commands_are_made_to_work_offline_and_to_change_nothing(script, steps):
    assert listed(read(workflow(test=job(script)))) == steps


@pytest.mark.parametrize(
    ("table", "why"),
    [
        (job("sudo apt-get install x"), "no root user"),
        (job("npm publish"), "releases"),
        (job("pytest", environment="prod"), "deploys"),
        (job("pytest", **{"runs-on": "macos-14"}), "another system"),
        (job("pytest", **{"if": "github.ref == 'refs/heads/main'"}), "does not run"),
        (job({"run": "mypy", "continue-on-error": True}), "allowed to fail"),
        (job({"run": "pytest", "env": {"K": "${{ secrets.KEY }}"}}), "secret KEY"),
        (job("pytest ${{ needs.a.outputs.b }}"), "needs.a.outputs.b"),
        ({"uses": f"./{CI}"}, "nested too deeply"),
    ],
)
def test_what_is_left_out_has_a_reason(table, why):
    found = read(workflow(a=table))
    assert not found.steps
    assert why in found.left_out[0].why


def test_only_tests_that_nothing_else_runs_are_marked_as_lost():
    lost = job("pytest e2e ${{ vars.A }}")
    found = read(workflow(oldest=job("pip install a==1", "pytest"), test=job("pytest -v"), b=lost))
    assert listed(found) == ["test: pytest -v"]
    assert [each.role for each in found.left_out] == [None, Role.TEST]


def test_a_job_with_a_known_runner_has_the_main_tests_wherever_it_stands():
    frozen = job("pip install freezer", {"name": "Frozen version test", "run": "freezer a.py"})
    found = read(workflow(frozen=frozen, tests=job("pytest")))
    assert listed(found) == ["test: pytest"]
    assert [each.role for each in found.left_out] == [None]


def test_a_subproject_gets_its_own_steps_through_reusable_workflows_and_actions():
    inner = job({"uses": "./setup"}, {"run": "go test", "working-directory": "${{ inputs.dir }}"})
    caller = {
        "strategy": {"matrix": {"dir": ["api", "web"]}},
        "uses": "./inner.yml",
        "with": {"dir": "${{ matrix.dir }}"},
    }
    action = {"runs": job("go mod download", 'echo "MODE=ci" >> "$GITHUB_ENV"')}
    files = workflow(test=caller) | {
        "inner.yml": yaml.dump({"jobs": {"go": inner}}),
        "setup/action.yml": yaml.dump(action),
    }
    found = read(files, "api")
    assert listed(found) == ["setup: cd .. && go mod download", "test: go test"]
    assert (found.env, found.steps[1].source) == ({"MODE": "ci"}, "inner.yml, job go")
    assert read(files).commands(Role.TEST) == ("cd api && go test", "cd web && go test")


def test_a_database_is_started_on_localhost_and_migrated_before_the_tests():
    services, env = {"db": {"image": "postgres:16"}}, {"URL": "postgres://u@db:5432/x"}
    table = job("alembic upgrade head", "pytest", services=services, container="python", env=env)
    found = read(workflow(test=table))
    assert [step.role for step in found.steps] == [Role.SETUP, Role.SERVICE, Role.TEST]
    assert found.commands(Role.TEST) == ("alembic upgrade head && pytest",)
    assert found.env == {"URL": "postgres://u@localhost:5432/x"}


def test_tox_is_flattened_for_the_jobs_python():
    tox = """
        [tox]
        envlist = py{311,312}-dj{4,5,main}, lint, docs
        [base]
        deps = mock
        [testenv]
        extras = cli
        setenv = SETTINGS = tests.settings
        deps =
            {[base]deps}
            dj4: django<5
            !dj4: django>=5
        commands = {envpython} -m django test --settings={env:SETTINGS} {posargs:tests}
        [testenv:lint]
        skip_install = true
        deps = flake8
        commands = flake8 {toxinidir}/a
        [testenv:docs]
        commands = sphinx-build docs out
    """
    python = {"uses": "actions/setup-python@v5", "with": {"python-version": "3.11"}}
    assert listed(read(PACKAGE | workflow(test=job(python, "tox")) | {"tox.ini": tox})) == [
        "setup: tenet-install python 3.11",
        "setup: uv pip install -e '.[cli]' mock 'django>=5'",
        "test: python -m django test --settings=tests.settings tests",
        "setup: uv pip install flake8",
        "check: flake8 ./a",
    ]


def test_nox_is_read_without_running_it():
    noxfile = """
        NEEDS = ["pytest"]
        @nox.session(python=["3.11"])
        def tests(session):
            session.install(".", *NEEDS)
            session.run("pytest", *(session.posargs or ["tests"]))
    """
    steps = ["setup: uv pip install . pytest", "test: pytest tests"]
    assert listed(read({"noxfile.py": noxfile})) == steps


def test_a_task_stays_whole_unless_it_mixes_roles():
    scripts = {"test": "npm run lint && npm run unit", "unit": "c8 mocha", "lint": "eslint ."}
    makefile = (
        "GO ?= go\ntest: deps\n\t@$(GO) test ./...\ndeps:\n\tgo mod download\nvet:\n\t$(GO) vet\n"
    )
    files = {"package.json": json.dumps({"scripts": scripts}), "Makefile": makefile}
    assert listed(read(files | workflow(test=job("npm test", "make test", "make vet")))) == [
        "check: npm run lint",
        "test: npm run unit",
        "setup: make deps",
        "test: go test ./...",
        "check: make vet",
    ]


def test_pre_commit_hooks_become_their_tools():
    config = """
        repos:
        - repo: https://github.com/psf/black
          rev: 0a09c78  # frozen: 25.1.0
          hooks: [{id: black, args: [-S], exclude: ^old/}, {id: other}]
    """
    found = read({".pre-commit-config.yaml": config})
    files = r"$(git ls-files | grep -P '\.pyi?$' | grep -vP '^old/')"
    assert listed(found) == [
        "setup: uv tool install black==25.1.0",
        f"check: black --check -S {files}",
        f"format: black -S {files}",
    ]
    assert found.left_out[0].command == "pre-commit hooks other"


@pytest.mark.parametrize(
    "files",
    [
        {CI: "on: [\x00"},
        {CI: "a: " + "[" * 5000},
        {CI: "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))},
        workflow(a=job("make")) | {"Makefile": "a:\n" + "\tmake a\n" * 9},
        workflow(a=job("make")) | {"Makefile": f"A = {'$(A)' * 99}\na:\n\t$(A)\n"},
        workflow(a=job("tox")) | {"tox.ini": "[testenv]\ndeps = " + "{[testenv]deps}" * 99},
        workflow(a=job("nox")) | {"noxfile.py": "def ("},
        workflow(a=job("python " + "-m " * 50_000)),
    ],
)
def test_a_broken_file_is_left_out(files):
    found = read(files)
    assert found.left_out
    assert not found.steps


def test_a_byte_order_mark_and_crlf_are_read():
    text = "\ufeffon: push\r\njobs:\r\n  a:\r\n    steps:\r\n    - run: pytest\r\n"
    assert listed(read({CI: text})) == ["test: pytest"]


def test_a_make_target_that_does_not_exist_is_not_the_first_target():
    steps = read({"Makefile": "test:\n\tpytest\n"})
    assert (listed(steps), steps.left_out) == (["test: make test"], ())


def test_a_script_named_format_is_a_formatter_whatever_its_program():
    scripts = {"format": "own-tool format", "test": "own-tool test"}
    assert "format: own-tool format" in listed(
        read({"package.json": json.dumps({"scripts": scripts})})
    )


@pytest.mark.parametrize(("package", "path"), [("a", "./a"), ("src/a", "./src/a")])
def test_tox_tests_the_source_where_it_would_test_the_installed_copy(package, path):
    tox = "[testenv]\nchangedir = .tox\ncommands = pytest {envsitepackagesdir}/a {toxinidir}/tests"
    steps = read(PACKAGE | {"tox.ini": tox, f"{package}/__init__.py": ""})
    assert steps.commands(Role.TEST) == (f"pytest {path} ./tests",)


def test_jobs_that_test_another_repository_or_a_built_archive_are_left_out():
    other = {"uses": "actions/checkout@v4", "with": {"repository": "acme/downstream"}}
    jobs = {
        "integration": job(other, "pip install downstream", "pytest suite"),
        "unit": job("pytest"),
        "sdist": job({"name": "Test it", "run": "mkdir tmp\ncd tmp\ntar xf ../a.tar"}),
    }
    assert listed(read(workflow(**jobs))) == ["test: pytest"]


def test_an_option_may_choose_other_tests():
    commands = ("cargo test", "cargo test --all-features")
    assert read(workflow(test=job(*commands))).commands(Role.TEST) == commands


def test_a_script_that_generates_files_in_a_loop_is_a_build():
    script = {"generate.sh": "for f in po/*; do\n  msgfmt $f\ndone\n"}
    steps = read(workflow(test=job("./generate.sh", "pytest")) | script)
    assert listed(steps) == ["build: ./generate.sh", "test: pytest"]


def test_a_workflow_runs_the_tests_also_through_a_task_runner():
    files = PACKAGE | {"tox.ini": "[testenv]\ncommands = pytest\n"}

    assert read(files | workflow(test=job("tox"))).ci_runs_tests
    assert listed(alone := read(files))[-1] == "test: pytest" and not alone.ci_runs_tests


def test_a_job_s_defaults_replace_only_those_of_the_same_name():
    jobs = {"a": job("pytest", defaults={"run": {"shell": "bash"}})}
    text = {"on": "push", "defaults": {"run": {"working-directory": "api"}}, "jobs": jobs}
    assert listed(read({CI: yaml.dump(text)})) == ["test: cd api && pytest"]


@pytest.mark.parametrize(("enter", "leave"), [("pushd", "popd"), ("cd", "cd -")])
def test_a_script_returns_to_the_folder_that_it_left(enter, leave):
    steps = read(workflow(a=job(f"{enter} packages/core\nmypy .\n{leave}\npytest")))
    assert sorted(listed(steps)) == ["check: cd packages/core && mypy .", "test: pytest"]


@pytest.mark.parametrize(
    ("version", "wanted"), [("~= 24.0", "'black~=24.0'"), ("24.1", "black@24.1")]
)
def test_an_action_may_name_a_range_of_versions(version, wanted):
    steps = read(workflow(a=job({"uses": "psf/black@stable", "with": {"version": version}})))
    assert listed(steps)[:2] == [f"setup: uv tool install {wanted}", "check: black --check ."]


@pytest.mark.parametrize("true", ["True", "TRUE"])
def test_truth_values_are_read_in_each_spelling(true):
    text = workflow(a=job({"run": "mypy .", "continue-on-error": True}, "pytest"))[CI]
    assert listed(read({CI: text.replace("true", true)})) == ["test: pytest"]
