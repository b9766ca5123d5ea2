import re
import subprocess
import sys
from pathlib import Path

from tests.service.harness import clean_env


def test_the_demo_keeps_and_reverts_for_real_reasons(tmp_path):
    (here := tmp_path / "checkout").mkdir()
    env = clean_env(TENET_HOME=str(tmp_path / "home"), DATABASE_URL="mine://", REDIS_URL="mine://")
    command = [Path(sys.executable).with_name("tenet"), "demo"]
    demo = subprocess.run(command, env=env, cwd=here, capture_output=True, text=True)
    shown = demo.stdout + demo.stderr
    assert demo.returncode == 0, shown

    assert re.findall("KEPT|REVERTED", shown) == ["KEPT", "REVERTED"] * 2 + ["KEPT"]
    assert "test_american_units" in shown and "Tenet scorecard" in shown
    assert "draft" not in shown.lower()
    [project] = (tmp_path / "home/demo").iterdir()
    count = ["git", "-C", project, "rev-list", "--count", "main..tenet/lint"]
    assert subprocess.check_output(count) == b"3\n" and str(project) in shown
    assert list(here.iterdir()) == []
    assert re.search(r"env -u DATABASE_URL -u REDIS_URL TENET_HOME=\S+ \S*tenet serve\n", shown)
    assert shown.split().count("http://127.0.0.1:8000/local/1/runs/1") == 1
