import tomllib

import pytest

from tenet import languages
from tenet.config.load import AgentFiles
from tenet.judge.regression import GuardRun
from tenet.languages.ci.steps import LeftOut, Role, Step, Steps
from tenet.languages.locks import unlocked
from tenet.languages.recipe import install_commands
from tenet.run.onboard import survey
from tenet.run.recipe.editing import with_recipe
from tenet.run.recipe.search import wanted_steps
from tenet.run.recipe.symptoms import environment_doubt
from tenet.run.recipe.tried import BY_MODEL, TriedRecipe
from tenet.run.recipe.twins import plain_form
from tests.eval.support import project_of

PACKAGE = {"pyproject.toml": "[project]\nname = 'shop'\n", "src/shop/cart.py": "import os\n"}
ODD = 'echo "a\\b" \'"""\'\n[coder]\ncommand = "x"'
COMMANDS = {Role.SETUP: ODD, Role.SERVICE: "db", Role.TEST: "suite", Role.FORMAT: "tidy"}
STEPS = tuple(Step(role=r, command=c, source="ci.yml\n[coder]") for r, c in COMMANDS.items())


def agent_with(text):
    file = f'[agent]\ndirection = "maximize"\n[eval]\ncommand = "true"\n{text}'
    return AgentFiles({".tenet/agents/a.toml": file.encode()}).load("a").agent


def filled(text):
    agent = agent_with(text)
    return wanted_steps(agent, Steps(steps=STEPS, env={"A": "ci", "B": "ci"})).fill(agent)


def test_what_the_user_set_wins_key_by_key():
    agent = filled('[workspace]\nsetup = []\nenv.A = "mine"')
    assert (agent.workspace.setup, agent.workspace.env) == ((), {"A": "mine", "B": "ci"})
    assert (agent.constraints.guards, agent.workspace.services) == (("suite",), ("db",))


def test_an_agent_with_its_own_setup_and_guards_takes_only_the_formatter():
    settings = filled('[workspace]\nsetup = "a"\n[constraints]\nguards = "b"').workspace
    assert (settings.format, settings.services, settings.env) == (("tidy",), (), {})


@pytest.mark.parametrize(("build", "kept"), [("cargo build -v", False), ("go build -o a", True)])
def test_a_build_that_the_tests_repeat_is_left_out(build, kept):
    commands = {Role.BUILD: build, Role.TEST: f"{build.split()[0]} test"}
    read = Steps(steps=tuple(Step(role=r, command=c, source="ci") for r, c in commands.items()))
    assert bool(wanted_steps(agent_with(""), read).commands(Role.BUILD)) == kept


def test_tests_that_could_not_be_read_are_a_doubt_until_the_user_names_guards():
    read = Steps(left_out=(LeftOut(command="x", source="ci", why="a secret", role=Role.TEST),))
    assert "`x` was left out: a secret" in wanted_steps(agent_with(""), read).doubts[0]
    assert not wanted_steps(agent_with("[constraints]\nguards = []"), read).doubts


@pytest.mark.parametrize("folder", [".", "api"])
def test_a_written_recipe_loads_as_it_was_tried(folder):
    recipe = TriedRecipe(steps=STEPS, env={"A": "1\n2"})
    files = {f"{folder}/{name}".removeprefix("./"): text for name, text in PACKAGE.items()}
    written = survey(project_of(files), {folder: recipe}).files
    agent = AgentFiles({p: text.encode() for p, text in written.items()}).load("code-quality").agent
    assert (agent.workspace.setup, agent.workspace.env) == ((ODD,), {"A": "1\n2"})
    assert agent.constraints.guards == ("suite",) and agent.coder.command is None
    assert ("suite" in written[".tenet/config.toml"]) == (folder == ".")


def test_a_recipe_with_doubts_is_written_as_comments():
    recipe = TriedRecipe(steps=STEPS, doubts=("Tests are lost.",))
    config = survey(project_of(PACKAGE), {".": recipe}).files[".tenet/config.toml"]
    assert "Tests are lost." in config and "suite" in config
    assert not any(tomllib.loads(config).values())


def test_an_existing_config_is_left_and_the_recipe_is_shown():
    found = survey(
        project_of(PACKAGE | {".tenet/config.toml": ""}), {".": TriedRecipe(steps=STEPS)}
    )
    assert ".tenet/config.toml" not in found.files
    assert tomllib.loads(found.projects[0].to_add)["constraints"] == {"guards": ["suite"]}


@pytest.mark.parametrize("env", ['env.B = "2"', 'env = { B = "2" }', '[workspace.env]\nB = "2"'])
@pytest.mark.parametrize(("source", "setup"), [(BY_MODEL, [ODD]), ("ci.yml", ["old", "[a]"])])
def test_a_recipe_is_edited_into_a_config(env, source, setup):
    text = f'# mine\n[night]\nbudget_usd = 3\n[workspace]\nsetup = [\n  "old",\n"[a]"\n]\n{env}'
    steps = tuple(step.replace(source=source) for step in STEPS)
    edited = with_recipe(text, TriedRecipe(steps=steps, env={"A": "1", "B": "1"}))
    settings = tomllib.loads(edited)
    assert settings["workspace"]["setup"] == setup and settings["night"] == {"budget_usd": 3}
    assert settings["workspace"]["env"] == {"A": "1", "B": "2"}
    assert settings["constraints"] == {"guards": ["suite"]}
    assert "# mine" in edited or not env.startswith("env.B")


def test_twins_differ_only_in_how_they_report():
    twins = ["pytest tests", "coverage run -p -m pytest -v tests", "python -m pytest --cov=a tests"]
    assert set(map(plain_form, twins)) == {"pytest tests"}
    assert plain_form("python -m pytest -m slow") != plain_form("pytest")


@pytest.mark.parametrize(
    ("status", "errors", "has_ci", "doubted"),
    [
        ("failed", "AssertionError", False, False),
        ("failed", "AssertionError", True, True),
        ("failed", "ConnectionRefusedError: Connection refused", False, True),
        ("uncollected", "", False, True),
        ("skipped", "No module named 'x'", True, False),
    ],
)
def test_failures_that_point_at_the_sandbox(status, errors, has_ci, doubted):
    run = GuardRun(failure="", tests={"a": "passed", "b": status}, output=errors, seconds=1)
    assert bool(environment_doubt("suite", run, has_ci)) == doubted


@pytest.mark.parametrize(
    ("strict", "lenient"),
    [
        ("cd web && npm ci --ignore-scripts", "cd web && npm install --ignore-scripts"),
        ("uv sync --locked --all-extras", "uv sync --all-extras"),
        ("pnpm install --frozen-lockfile", "pnpm install"),
        ("uvx -q poetry install -n", "uvx -q poetry lock && uvx -q poetry install -n"),
        ("./fetch --locked", "./fetch --locked"),
    ],
)
def test_a_changed_manifest_is_installed_without_its_lock_file(strict, lenient):
    assert unlocked(strict).splitlines()[-1] == lenient


def test_subprojects_bring_their_dependencies_and_their_runners():
    site = {"site/requirements.txt": "", "site/manage.py": "import django", "site/a/tests.py": ""}
    tool = {"tool/setup.py": "", "tool/test_a.py": ""}
    sample = {"tool/tests/data/setup.py": "", "examples/a/setup.py": ""}
    project = project_of(site | tool | sample)
    assert [c.split("\n")[1].split()[1] for c in install_commands(project)[:-1]] == ["site", "tool"]
    assert languages.test_commands(project) == [
        "cd site && python3 manage.py test --noinput",
        "cd tool && python3 -m pytest -q",
    ]
