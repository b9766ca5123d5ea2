"""`tenet speed` delivers a faster workload that does the same, and says how it knows."""

import re
import subprocess
import sys

from tenet.eval.speed.sandbox.measure import SLOWLY

from tests.standins.anthropic import call, structured, text_of
from tests.support.repo import by_round, expect, toml

SLOW = """\
    import time
    def total(count):
        time.sleep(0.3)
        return sum(range(count))
    """
FASTER = "sed -i '/time/d' sums.py"
# Its file is long, and lies in its own protected folder.
BENCH = """\
    import sys, time
    sys.path.insert(0, ".")
    from sums import total
    began = time.time()
    result = total(int(open("size.txt").read()))
    print("seconds:", time.time() - began)
    open("bench/result.txt", "w").write("-" * 9000 + str(result))
    """


def configure(repo, *rounds):
    tables = {"workspace": {"setup": []}, "coder": {"command": by_round(*rounds)}}
    return repo.commit({"sums.py": SLOW, "other.py": "", ".tenet/config.toml": toml(tables)})


def test_a_command_that_is_not_committed_and_prints_its_own_time(repo):
    configure(
        repo,
        f"{FASTER}; sed -i 's/range(count)/range(count - 1)/' sums.py",
        f"{FASTER}; echo 'TABLE = b\"x\" * 90_000_000' >> sums.py",
        f"grep -q '## Profile' $TENET_BRIEF && {FASTER}; echo Do not wait",
    )
    repo.write({"bench/run.py": BENCH, "size.txt": "100"})
    before = repo.git("status", "--porcelain", "-uall")

    ran = repo.tenet("speed", "python3 bench/run.py", "--rounds", "3", "--json")

    assert re.search(r"Baseline [\d.]+ ms .*Round 3 .* -> [\d.]+ ms, ", ran.stderr, re.S)
    expect(result := ran.json, "changes its output (bench/result.txt)", "peak memory", None)
    assert repo.changed(result["branch"]) == ["sums.py"]
    assert repo.git("status", "--porcelain", "-uall") == before
    for part in ("| python3 bench/run.py | ", "| Peak memory |", "faster:** Do not wait."):
        assert part in result["scorecard"]
    assert "writes the same file" in result["scorecard"]
    assert "time (python3 bench/run.py)" in result["reproduce"]


def test_a_paused_run_shows_which_figures_are_timings():
    script = "import time; t = time.time(); sum(range(3000000)); print((time.time() - t) / time.process_time())"

    printed = subprocess.check_output([*SLOWLY, sys.executable, "-ISc", script])

    assert float(printed) > 1.5


def workloads(holdout_count, option=""):
    def file(name, count):
        path, text = f".tenet/speed/{name}.py", f"import sums\nprint(sums.total({count}))\n"
        return {
            "path": path,
            "text": text,
            "command": f"PYTHONPATH=. python3 {path} {option}".strip(),
        }

    files = {"workload": file("workload", 100), "holdout": file("holdout", holdout_count)}
    return call("submit_workloads", **files)


def test_a_written_holdout_is_hidden_and_catches_a_change_that_fits_the_workload(repo, claude):
    fitted = f"{FASTER}; sed -i 's/range(count)/range(min(count, 100))/' sums.py"
    configure(repo, f"! grep -rq '76[5]4' .tenet $TENET_BRIEF && {fitted}")
    claude.on("<diff-", structured(findings=[]))
    # A sleeping function is in no profile, so the submission is repeated.
    claude.script(workloads(100), workloads(7654), workloads(7654))

    result = repo.tenet("speed", "sums.py::total", "--rounds", "1", "--json", **claude.env).json

    assert "def total(count)" in text_of(claude.requests[0])
    assert "Give it other inputs" in text_of(claude.requests[1])
    expect(result, None)
    assert result["branch"] is None and "the holdout's output" in result["message"]
    assert repo.git("status", "--porcelain") == ""


def test_a_target_that_does_not_exist_is_named(repo):
    configure(repo)

    ran = repo.tenet("speed", "sums.py::totl")

    assert ran.status == 2 and "sums.py has no totl. Did you mean total?" in ran.stderr
    assert "No closing quotation in the command echo 'a" in repo.tenet("speed", "echo 'a").stderr
