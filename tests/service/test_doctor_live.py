"""`tenet doctor --live`: against the stand-ins behind TLS and, given credentials, the real thing."""

import os
import re
import signal

import pytest

from tests.service.harness import project, until
from tests.standins.anthropic import bash, say
from tests.standins.tls import behind_tls, certificate
from tests.support.cli import Started


@pytest.fixture
def doctor(served, github, claude, tmp_path):
    context, trust = certificate(tmp_path)
    with behind_tls(github.url, context) as hub, behind_tls(claude.url, context) as claude.url:
        urls = {"TENET_GITHUB_URL": hub, "TENET_GITHUB_API_URL": f"{hub}/api/v3"}
        env = served.env | claude.env | trust | urls | {"ANTHROPIC_BASE_URL": claude.url}
        claude.script(bash("cat word.txt"), lambda body: say(str(body["messages"][-1])), say("OK"))
        yield lambda *args: Started(["doctor", "--service", *args], tmp_path, env, tmp_path)


def states(ran):
    return {check["name"]: check["state"] for check in ran.json["checks"]}


def test_every_call_passes_and_only_a_closed_pull_request_is_left(doctor, create, claude, served):
    repo = create(project())
    main, runs = repo.sha("main"), served.sql("SELECT count(*) FROM runs")
    assert doctor("--live", repo.full_name).wait().status == 1 and not repo.pulls  # not confirmed

    ran = doctor("--live", repo.full_name, "--yes", "--json").wait()

    assert list(states(ran).values()) == ["ok"] * 12 and ran.status == 0, ran.text
    assert (list(repo.branches), repo.sha("main")) == (["main"], main)
    assert [(pull.state, list(pull.comments)) for pull in repo.pulls] == [("closed", [])]
    assert (claude.batches.created, claude.batches.stored) == (1, {})
    assert served.sql("SELECT count(*) FROM runs") == runs


def test_a_refusal_is_named_and_ctrl_c_still_cleans_up(doctor, create, claude, github):
    repo, claude.batches.held = create(project()), True
    github.faults.fail(f"POST /repos/{repo.full_name}/pulls", status=403)
    started = doctor("--live", repo.full_name, "--yes")
    until(lambda: claude.batches.stored or not started.process.is_alive())

    started.signal(signal.SIGINT)

    ran = started.wait()
    assert ran.status == 1 and re.search(r"failed +Pull request .* 403", ran.stdout), ran.text
    assert re.search(r"Comment +Not tried", ran.stdout) and re.search(r"ok +Check run", ran.stdout)
    assert list(repo.branches) == ["main"] and not claude.batches.stored


@pytest.mark.timeout(900)
@pytest.mark.skipif("LIVE_REPOSITORY" not in os.environ, reason="needs the live services")
def test_the_live_services(tmp_path):
    args = ["doctor", "--service", "--live", os.environ["LIVE_REPOSITORY"], "--yes", "--json"]

    ran = Started(args, tmp_path, dict(os.environ), tmp_path).wait()

    assert set(states(ran).values()) == {"ok"}, ran.text
