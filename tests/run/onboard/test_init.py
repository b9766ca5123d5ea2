import os
import pty
import subprocess
import tomllib

import pytest

from tenet.config.load import AgentFiles
from tenet.judge.builtin import builtin_of
from tenet.judge.scope import Scope
from tenet.run.onboard import project_folders, survey
from tests.eval.support import project_of

PACKAGE = {"pyproject.toml": "[project]\nname = 'shop'\n", "src/shop/cart.py": "import os\n"}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "at", "wanted"),
    [
        (PACKAGE | {"docs/requirements.txt": ""}, "docs", ["."]),
        (PACKAGE, "src/shop", ["."]),
        (under("api", PACKAGE) | {"package.json": "{}"}, ".", ["api"]),
        (under("api", PACKAGE) | {"web/package.json": ""}, ".", ["api", "web"]),
        (under("api", PACKAGE) | {"web/package.json": ""}, "api/src", ["api"]),
        ({"package.json": "", "pnpm-workspace.yaml": "", "p/a/package.json": ""}, ".", ["."]),
        ({"tool.py": ""}, ".", ["."]),
    ],
)
def test_where_the_projects_are(files, at, wanted):
    assert project_folders(project_of(files, at)) == wanted


def test_names_stay_text_and_a_second_look_adds_nothing():
    folder = 'a "b"\\\n[coder]\x7f é😀'
    files = under("api", PACKAGE) | {f"api/{folder}/x.py": ""}
    first = survey(project_of(files))

    written = tomllib.loads(first.files[".tenet/agents/code-quality.toml"])
    assert written["eval"]["paths"] == [folder, "src"] and "coder" not in written
    assert written["workspace"] == {"workdir": "api"}
    assert all(offer.remedy for offer in first.offers if not offer.applies)
    assert survey(project_of(files | dict(first.files))).files == {}


def test_another_project_gets_agents_of_its_own():
    files = under("api", PACKAGE) | under("jobs", PACKAGE)
    files |= survey(project_of(files, "api")).files
    assert ".tenet/agents/code-quality-jobs.toml" in survey(project_of(files, "jobs")).files


def test_a_file_that_only_names_the_built_in_has_a_scope():
    files = AgentFiles({".tenet/agents/q.toml": b'[eval]\nbuiltin = "code-quality"'})
    found = project_of(PACKAGE | {"src/shop/test_cart.py": "", "tests/test_a.py": ""})
    scope = Scope(builtin_of(files.load("q").agent, found).agent)
    assert [path for path in found.paths if path in scope] == ["src/shop/cart.py"]


def test_init_asks_then_writes_and_tries_and_overwrites_nothing(repo):
    repo.commit({"shop/cart.py": "import os\n"})
    refused = repo.tenet("init")
    assert refused.status == 2 and "tenet init --yes" in refused.stderr
    assert not (repo.path / ".tenet").exists()

    config = (
        "[agent]\nrounds = 10\n[night]\nbudget_usd = 12\n[workspace.env]\nUV_COMPILE_BYTECODE = 0\n"
    )
    repo.write({".tenet/config.toml": config})
    ran = repo.tenet("init", "--yes", "--json")
    (quality,) = (agent for agent in ran.json["agents"] if agent["name"] == "code-quality")
    assert quality["status"] == "ready" and quality["deterministic"]
    assert quality["score"] == pytest.approx(5000 / 51) == 100 - quality["headroom"]
    assert 0 < quality["expected_usd"] < quality["most_usd"] == 12
    night, planned = ran.json["night"], repo.tenet("nightly", "--dry-run", "--json").json
    assert night["expected_usd"] == pytest.approx(planned["expected_usd"])
    assert night["most_usd"] == planned["budget_usd"]
    assert "cli-speed does not apply" in ran.stderr

    mine = {".tenet/agents/code-quality.toml": "not TOML"}
    again = repo.write(mine).tenet("init", "--json")
    assert again.status == 2 and again.json["written"] == []
    assert (repo.path / ".tenet/agents/code-quality.toml").read_text() == "not TOML"
    assert (repo.path / ".tenet/config.toml").read_text() == config


def test_agents_share_one_run_of_a_suite_that_is_slower_than_their_time_budget(repo):
    test = "import time\nfrom shop.cart import PRICE\n\ndef test_it():\n    time.sleep(4 * PRICE)\n"
    repo.commit({"shop/cart.py": "import os\nPRICE = 1\nif not os:\n    PRICE = 2\n"})
    repo.commit({"tests/test_cart.py": test, "requirements.txt": "pytest"})
    config = "[agent]\ntime_budget_seconds = 3\n[night]\ndeadline_minutes = 0.1\n"
    config += "[workspace.env]\nUV_COMPILE_BYTECODE = 0\n"

    ran = repo.write({".tenet/config.toml": config}).tenet("init", "--yes", "--json")

    found = {it["name"]: (it["status"], it["repeats"], it["passing"]) for it in ran.json["agents"]}
    assert found == dict.fromkeys(["test-coverage", "code-quality"], ("ready", 1, 1))
    assert ran.stderr.count("Running the guard") == 1 and "none in 2 runs" in ran.stderr
    assert "test-coverage would get no round: [night] deadline_minutes" in ran.stderr
    assert " s left)" in repo.tenet("check").stderr


@pytest.mark.parametrize("folder", [".", "api"])
def test_init_finds_a_usage_log_that_git_ignores(repo, folder):
    files = PACKAGE | {".gitignore": "logs/\n", "logs/usage.jsonl": ""}
    assert "telemetry-rl.toml" in repo.commit(under(folder, files)).tenet("init").text


def test_no_at_the_terminal_writes_nothing(repo):
    repo.commit(PACKAGE)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = ["tenet", "init"]
    ran = subprocess.run(
        command, stdin=terminal, cwd=repo.path / "src", env=repo.env, capture_output=True
    )
    for end in (keyboard, terminal):
        os.close(end)
    assert ran.returncode == 1 and b"Write these files" in ran.stderr
    assert not (repo.path / ".tenet").exists()
