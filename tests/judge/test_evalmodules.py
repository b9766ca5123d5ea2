"""Telling the modules that only an eval uses from the code that it measures."""

import pytest

from tenet.config.models import Agent
from tenet.judge.evalfiles import eval_files
from tenet.judge.evalmodules import EvalModules
from tenet.judge.scope import Scope
from tenet.workspace.project import Project
from tests.support.repo import expect

TESTED = {"slug.py": "", "tests/test_slug.py": "import slug"}


def of_the_eval(script, files, scope=None, name="eval/run.py"):
    files = files | {name: script}
    agent = Agent.model_validate(
        {"eval": {"script": name}, "constraints": {"files_in_scope": scope}}
    )
    project = Project(files, lambda path: files[path].encode())
    return EvalModules(project, eval_files(agent, project, None), Scope(agent)).among(sorted(files))


@pytest.mark.parametrize(
    ("script", "files", "wanted"),
    [
        (
            "import slug, tally",
            TESTED | {"tally.py": "import w, slug", "w.py": ""},
            ["tally.py", "w.py"],
        ),
        ("import slug\nfrom src import tally", TESTED | {"src/tally.py": ""}, ["src/tally.py"]),
        ("import slug\nimport_module('tally')", TESTED | {"x/tally.py": ""}, ["x/tally.py"]),
        ("import lib, tally", {"src/lib.py": "", "tally.py": ""}, ["tally.py"]),
        ("import lib, scoring", {"src/lib.py": "", "src/scoring.py": ""}, ["src/scoring.py"]),
        ("import helpers", {"helpers.py": "import slug", "slug.py": ""}, ["helpers.py"]),
        ("import tally", {"tally.py": "", "main.py": ""}, ["tally.py"]),
        ("import a, b", {"a.py": "", "b.py": ""}, ["a.py", "b.py"]),
        ("import lib, more", {"src/lib.py": "", "src/more.py": ""}, []),
        ("import metrics", {"src/metrics.py": ""}, []),
        ("import slug", {"slug.py": "import utils", "utils.py": ""}, []),
        (
            "from p.a import f",
            {"p/__init__.py": "", "p/a.py": "from . import score", "p/score.py": ""},
            [],
        ),
        (
            "import p.a, p.b",
            {"p/__init__.py": "", "p/a.py": "", "p/b.py": "", "test_a.py": "import p.a"},
            [],
        ),
        ("import slug, cli", TESTED | {"cli.py": "", "pyproject.toml": "x = 'cli:main'"}, []),
        ("import slug, cli", TESTED | {"cli.py": "if __name__ == '__main__': pass"}, []),
    ],
)
def test_python(script, files, wanted):
    assert of_the_eval(script, files) == wanted


def test_javascript_and_typescript():
    script = (
        'import { a } from "../lib/a.js";\nconst b = require("../b");\nawait import("../c.mjs")'
    )
    files = {"lib/a.ts": "", "b/index.js": "require('./d')", "b/d.js": "", "c.mjs": ""}
    files |= {"a.test.ts": "import './lib/a'", "package.json": '{"main": "./c.mjs"}'}

    assert of_the_eval(script, files, name="eval/run.ts") == ["b/d.js", "b/index.js"]


def test_a_script_that_a_shell_eval_runs_is_part_of_the_eval():
    files = TESTED | {"eval/inner.py": "import slug, tally", "tally.py": ""}

    assert of_the_eval("python eval/inner.py", files, name="eval/run.sh") == ["tally.py"]


@pytest.mark.parametrize(
    ("scope", "wanted"), [(["**"], ["a.py", "b.py"]), (["**", "a.py"], ["b.py"])]
)
def test_a_scope_that_names_the_file_settles_it(scope, wanted):
    assert of_the_eval("import a, b", {"a.py": "", "b.py": ""}, scope) == wanted


def test_a_change_to_the_evals_helper_is_reverted(repo):
    script = "import weights\nfrom src import app\nprint(app.VALUE * weights.FACTOR)"
    repo.commit({"eval/run.py": script, "weights.py": "FACTOR = 1", "src/app.py": "VALUE = 1"})
    rounds = ("echo FACTOR = 9 > weights.py", "echo VALUE = 2 > src/app.py")
    repo.agent(*rounds, eval={"script": "eval/run.py"}, constraints={"files_in_scope": None})

    expect(repo.run(), "only the eval imports weights.py", None)
