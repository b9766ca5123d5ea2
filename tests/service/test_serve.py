"""The processes of `tenet serve`, and what survives their death."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from tenet.app.processes.children import Pool
from tenet.app.processes.supervisor import Interval, StoppedProcessResumer

from tests.service.harness import ADD_ONE, Served, alive, clean_env, project, until
from tests.standins.github import FakeGitHub

# The test ends the sleep, so nothing depends on how long anything takes.
WAITS_IN_ROUND_TWO = f"[ $TENET_ROUND = 2 ] && sleep 987; {ADD_ONE}"


def test_a_run_outlives_a_drain_a_kill_and_the_loss_of_redis(tmp_path):
    with FakeGitHub() as github:
        repo = github.create_repo("acme/widgets", project(WAITS_IN_ROUND_TWO))
        served = Served(github, tmp_path, TENET_CONCURRENT_RUNS="1")
        with served:
            repo.dispatch("tenet-run", {"agent": "points", "rounds": 2})
            until(lambda: served.named("sleep 987"))
            repo.dispatch("tenet-run", {"agent": "points", "rounds": 0})
            github.wait_for(lambda: repo.check_runs)  # answered while the only run worker is busy
            family = served.family()
        assert served.process.returncode == 0 and "paused" in served.log
        assert "Traceback" not in served.log
        until(lambda: not any(map(alive, family)), 10)

        with served:
            until(lambda: served.named("sleep 987"))
            family = served.family()
            served.process.kill()
            until(lambda: not any(map(alive, family)), 10)

        shutil.rmtree(tmp_path / "redis")
        with served:
            until(lambda: served.named("sleep 987"))[0].kill()
            [pull] = github.wait_for(lambda: repo.pulls)
            [scorecard] = github.wait_for(lambda: pull.comments)
        assert "2 of 2 kept" in scorecard.body and repo.read("points", pull.head) == "3\n"


def test_a_new_link_leads_to_the_running_service(served):
    env = clean_env(TENET_HOME=str(served.home), **served.github.env)
    command = [Path(sys.executable).with_name("tenet"), "serve", "--link"]
    assert f"{served.url}/setup?" in subprocess.check_output(command, env=env, text=True)


def test_children_that_die_are_replaced(served, create, settle):
    repo = create(project())
    family = served.family()
    for child in served.process.children():
        with suppress(psutil.NoSuchProcess):
            child.kill()
    until(lambda: not any(map(alive, family)), 10)
    assert repo.dispatch("tenet-run").status == 202
    settle()
    assert len(repo.check_runs) == 1 and until(served.healthy)


def test_a_second_serve_on_the_same_home_is_refused(served):
    command = [served.program, "serve", "--port", "0"]
    second = subprocess.run(command, env=served.env, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1 and "already running" in second.stderr


def test_workers_for_runs_and_writes_end_with_their_work(served, create, settle):
    create(project()).dispatch("tenet-run", {"agent": "absent"})
    settle()
    assert until(lambda: len(served.process.children()) == 3, 20)  # Redis, web and events


def test_a_paused_child_is_woken_at_the_second_look():
    with psutil.Popen(["sleep", "982"]) as child:
        try:
            wake = StoppedProcessResumer([Pool("child", print, processes=[child])], Interval(0))
            child.suspend()
            until(lambda: child.status() == psutil.STATUS_STOPPED)
            wake()
            assert child.status() == psutil.STATUS_STOPPED
            wake()
            assert until(lambda: child.status() != psutil.STATUS_STOPPED, 10)
        finally:
            child.kill()


def test_unreadable_certificates_stop_neither_the_service_nor_a_command_coder(tmp_path):
    (broken := tmp_path / "broken.pem").write_text("not a certificate")
    with FakeGitHub() as github:
        repo = github.create_repo("acme/widgets", project())
        with Served(github, tmp_path / "home", SSL_CERT_FILE=str(broken)) as served:
            repo.dispatch("tenet-run", {"agent": "points", "rounds": 1})
            until(lambda: repo.pulls or served.process.status() == psutil.STATUS_ZOMBIE)
            assert repo.pulls
