"""A developer's checkout, and Tenet's command line in it."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from tenet.app.cli.local.checkout import Checkout

from tenet.store import repositories
from tenet.store.database import Store
from tenet.store.own_commits import StoredCommits

from .cli import Started

IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Maintainer" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "maintainer@example.com" for who in ("AUTHOR", "COMMITTER")},
}
# The score is the number in src/value.txt.
COUNTER = {"src/value.txt": "1\n", "eval/score.sh": 'echo "{\\"score\\": $(cat src/value.txt)}"\n'}


def toml(tables):
    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{k} = {value(v)}" for k, v in item.items()) + "}"
        return json.dumps(item, ensure_ascii=False)

    return "\n".join(
        f"[{name}]\n" + "".join(f"{k} = {value(v)}\n" for k, v in table.items() if v is not None)
        for name, table in tables.items()
    )


def by_round(*commands):
    """A command coder that does one thing in each round."""
    cases = "".join(f"{n})\n{textwrap.dedent(c)}\n;;\n" for n, c in enumerate(commands, 1))
    return f"case $TENET_ROUND in\n{cases}esac"


class Repo:
    def __init__(self, folder, home):
        self.path, self.home, self._folder = folder / "project", home, folder
        self.path.mkdir(parents=True)
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC", "TENET"))
        }
        # A folder of its own for the machine's lock, so that timing evals don't hold up other tests.
        own = {"TENET_HOME": str(home), "TMPDIR": str(folder)}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = inherited | IDENTITY | own | {"PATH": path}
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        for name, content in files.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            )
        return self

    def commit(self, files=None, message="Work"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def agent(self, *rounds, name="bump", **tables):
        """Write an agent file, uncommitted. Each of `rounds` is what its coder does in a round."""
        defaults = {
            "agent": {"direction": "maximize", "rounds": len(rounds) or 1},
            "eval": {"script": "eval/score.sh"},
            "constraints": {"files_in_scope": ["src/**"]},
            "coder": {"command": by_round(*rounds) if rounds else None},
        }
        merged = {key: defaults.get(key, {}) | tables.get(key, {}) for key in defaults | tables}
        return self.write({f".tenet/agents/{name}.toml": toml(merged)})

    def start(self, *args, **env):
        return Started(args, self.path, self.env | env, self._folder)

    def tenet(self, *args, **env):
        return self.start(*args, **env).wait()

    def run(self, *args, name="bump", status=0, **env):
        ran = self.tenet("run", name, "--json", *args, **env)
        assert ran.status == status, ran.text
        return ran.json

    def record_as_tenets(self, name):
        """As if an earlier run had made this commit."""
        self.home.mkdir(exist_ok=True)
        with (store := Store(f"sqlite:///{self.home}/tenet.db")).write() as session:
            row = repositories.register(session, Checkout(self.path).key, str(self.path))
        StoredCommits(store, row.id).add([self.git("rev-parse", name)])

    def changed(self, branch="tenet/bump"):
        return self.git("diff", "--name-only", "--no-renames", f"main...{branch}").splitlines()


def verdicts(result):
    return [round["verdict"] for round in result["rounds"]]


def expect(result, *reasons):
    """Each round was kept (None), or reverted with a reason that holds this text."""
    found = [(round["verdict"], round["reason"]) for round in result["rounds"]]
    assert len(found) == len(reasons), (found, result["message"])
    for (verdict, reason), wanted in zip(found, reasons, strict=True):
        assert verdict == ("kept" if wanted is None else "reverted"), found
        assert (wanted or "") in reason, found
