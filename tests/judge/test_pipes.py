"""A failed stage is seen wherever its pipe stands, and watching changes nothing."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tenet.judge.pipes import PipeWatch, broken_stage
from tenet.workspace.sandbox.process import Output
from tests.support.repo import expect

PIPE = "bash work.sh | wc -l"
WORKS, CRASHES = "echo a; echo b", "echo a; echo SomeError >&2; exit 1"
FLOOD = f"{sys.executable} -c 'for n in range(10**6): print(n)'"


@pytest.fixture
def watched(tmp_path):
    (io := tmp_path / "io").mkdir()
    (tmp_path / "inner.sh").write_text(f"set -eu\ntrap 'rm -f x' EXIT\n{PIPE}\n")
    (tmp_path / "Makefile").write_text(f"all:\n\t@{PIPE}\n")
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"count": PIPE}}))
    session = SimpleNamespace(
        folder=tmp_path,
        sandbox=SimpleNamespace(io=io),
        left=lambda name: (io / name).read_bytes() if (io / name).exists() else b"",
    )

    def shell(command):
        env = os.environ | {"npm_config_update_notifier": "false"}
        argv, streams = ["bash", "-c", command], {"stdin": subprocess.DEVNULL, "text": True}
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, **streams)
        return Output(done.returncode, done.stdout, done.stderr)

    def watched(command, work=""):
        (tmp_path / "work.sh").write_text(work)
        watch = PipeWatch.start(session)
        output = shell(watch.command(command))
        return output, watch.stages(output)

    watched.plain = shell
    return watched


@pytest.mark.parametrize(
    "command",
    [
        PIPE,
        f'echo "n=$({PIPE})"',
        f"f() {{ local n=`{PIPE}`; }}; f; echo 1",
        f"({PIPE}); echo",
        f"IFS=,; {PIPE}; exit 0",
        f"false | cat; {PIPE}; true | cat | cat",
        f"echo | grep x | cat; {PIPE}",
        "bash work.sh | grep a | wc -l",
        "bash work.sh | head -5",
        "for n in 1 2; do bash work.sh; done | wc -l",
        "bash work.sh | while read -r n; do :; done",
        "bash inner.sh",
        "sh inner.sh",
        "make",
        "npm run -s count",
    ],
)
def test_a_stage_that_starts_to_fail(watched, command):
    before, after = (watched(command, work)[1] for work in (WORKS, CRASHES))

    assert "stage 1 of" in broken_stage(before, after)
    assert not broken_stage(after, after) and not broken_stage(after, before)


@pytest.mark.parametrize(
    ("command", "work"),
    [
        ("bash work.sh | head -1", "yes"),
        ("bash work.sh | head -1", FLOOD),
        ("bash work.sh 2>/dev/null | sed 1q", FLOOD),
        ("bash work.sh | grep a | wc -l", ""),
        ("grep echo work.sh | wc -l; true | cat | cat; true | cat", ""),
        ("grep echo work.sh | wc -l; true | cat", ""),
        ("n=$(grep echo work.sh | wc -l); m=$(true | cat)", ""),
        ("grep echo work.sh | wc -l; echo $(true)", ""),
        ("echo work.sh | xargs grep echo | wc -l", ""),
        ("for f in work.sh; do grep echo $f; done | wc -l", ""),
        ("n=$(for f in work.sh; do grep echo $f; done | wc -l)", ""),
        ("f() { grep echo work.sh; }; f | wc -l", ""),
        ("grep echo work.sh | while read -r n; do echo; done | wc -l", ""),
        ("bash work.sh | grep -q a || echo gone", ""),
    ],
)
def test_an_early_reader_or_a_search_without_matches_is_no_failure(watched, command, work):
    before, after = (watched(command, each)[1] for each in (WORKS, work))

    assert before and not broken_stage(before, after)


@pytest.mark.parametrize(
    "command",
    [
        'false | true; echo $? "${PIPESTATUS[@]}"; echo a b; echo $_; exit 3',
        "set -eu; false | true; if false | true; then echo yes; fi; (false); echo never",
        "set -x; echo $(echo a)",
        "trap 'echo bye $?' EXIT; (trap 'echo sub' EXIT; true | true); false",
        "g() { :; }; f() { trap 'echo done' RETURN; g; g; }; f",
        "[[ ab =~ a(.) ]]; true | true; echo ${BASH_REMATCH[1]}; sleep 0 & wait $!",
        """sh -c 'echo "a\\nb" {1,2} | cat'""",
    ],
)
def test_watching_changes_nothing(watched, command):
    assert watched(command)[0] == watched.plain(command)


def test_a_crash_behind_a_pipe_is_reverted(repo):
    script = 'echo "METRIC lines=$(bash src/list.sh | grep -v skip | wc -l)"'
    repo.commit({"eval/score.sh": script, "src/list.sh": "seq 3"})
    rounds = ("echo 'echo 1; exit 2' > src/list.sh", "echo 'echo skip' > src/list.sh")

    result = repo.agent(*rounds, agent={"direction": "minimize"}).run()

    expect(result, "stage 1 of `bash src/list.sh | grep -v skip | wc -l`", None)
