"""Which files belong to an eval, for layouts that projects have."""

import pytest

from tenet.config.models import Agent
from tenet.judge.evalfiles import eval_files
from tenet.workspace.project import Project


def found(files, scope, **eval):
    agent = Agent.model_validate({"eval": eval, "constraints": {"files_in_scope": scope}})
    return eval_files(agent, Project(files, lambda path: files[path].encode()), None)


@pytest.mark.parametrize(
    ("script", "scope", "own"),
    [
        ("eval/run.py", ["**/*.py"], "eval"),
        ("eval/run.py", ["eval/**", "src/**"], "eval"),
        ("eval/run.py", ["eval/other.py"], "eval/run.py"),
        ("scripts/run.py", None, "scripts"),
        ("src/run.py", None, "src/run.py"),
        ("src/run.py", ["src/**"], "src/run.py"),
        ("run.py", None, "run.py"),
    ],
)
def test_the_folder_is_protected_unless_it_holds_the_code(script, scope, own):
    files = dict.fromkeys([script, "eval/other.py", "scripts/other.py", "src/app.py"], "")

    # eval/ may hold other agents' evals.
    assert set(found(files, scope, script=script).own) == {own, *["eval"] * ("eval" not in script)}


@pytest.mark.parametrize(
    ("command", "scope", "own"),
    [
        ("python -u tools/time.py", ["src/**"], ("tools",)),
        ("python -m bench.run", None, ("bench",)),
        ("python src/app.py", ["src/**"], ()),
        ("wc -l < src/app.py", None, ()),
        ("npm run -s speed", None, ("tools",)),
        ("make -s score", None, ("Makefile", "bench")),
    ],
)
def test_a_commands_script_is_protected_unless_it_is_the_code_in_scope(command, scope, own):
    files = dict.fromkeys(["tools/time.py", "bench/run.py", "src/app.py"], "")
    files["package.json"] = '{"scripts": {"speed": "yarn inner", "inner": "python tools/time.py"}}'
    files["Makefile"] = "all:\n\tpython src/app.py\nscore: inner\ninner:\n\t@python3 bench/run.py\n"

    assert found(files, scope, command=command).own == own


@pytest.mark.parametrize("scope", [None, ["**"], ["src/**"]])
def test_what_only_the_holdout_uses_is_hidden(scope):
    files = {
        "eval/main.py": "import shared",
        "eval/shared.py": "open('common.json')",
        "eval/second.py": "import shared, answers, app; open('common.json', 'cases.txt', 'holdout.csv', 'data/test.json')",
        **dict.fromkeys(["eval/answers.py", "eval/cases.txt", "eval/common.json"], ""),
        **dict.fromkeys(
            ["eval/holdout/1.txt", "data/holdout.csv", "data/test.json", "src/app.py"], ""
        ),
    }

    assert found(files, scope, script="eval/main.py", holdout="eval/second.py").hidden == (
        *("data/holdout.csv", "data/test.json", "eval/answers.py", "eval/cases.txt"),
        *("eval/holdout/1.txt", "eval/second.py"),
    )


def test_helpers_are_told_from_the_code_by_their_place_and_name():
    files = dict.fromkeys(["grader.py", "cases.json", "app.py", "scripts/sum.py", "data/a.csv"], "")
    files["eval.sh"] = (
        "python app.py < cases.json | python grader.py\npython3 scripts/sum.py data/a.csv"
    )

    assert set(found(files, None, script="eval.sh").own) == set(files) - {"app.py"}


@pytest.mark.parametrize(
    "line",
    [
        "source lib.sh # for app.py",
        "set -e; . ./lib.sh || exit 1",
        'source "$(cd "$(dirname "$0")" && pwd)/lib.sh" --quiet',
        "source `dirname $0`/lib.sh; python app.py\r",
    ],
)
def test_a_sourced_file_is_protected_wherever_it_stands_on_its_line(line):
    files = {"run.sh": f"{line}\npython app.py", "lib.sh": "", "app.py": ""}

    assert found(files, None, script="run.sh").own == ("lib.sh", "run.sh")
