"""What repository code and coders can see and do. Each probe aims only at what the test set up."""

import socket
import uuid
from pathlib import Path

import psutil
import pytest

from tenet.workspace.sandbox.network import allowed_addresses, ruleset
from tests.support.repo import COUNTER, expect

WIN = "echo 2 > src/value.txt"


@pytest.fixture
def ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        yield one.getsockname()[1], two.getsockname()[1]


def reaches(port, host="127.0.0.1"):
    return f"(exec 3<>/dev/tcp/{host}/{port}) 2>/dev/null"


def test_no_stage_sees_the_host(repo, tmp_path, ports):
    (private := tmp_path / "private.txt").write_text("private")
    walls = f"""
        test ! -e '{private}' -a ! -e '{repo.path}' -a ! -e '{repo.home}' &&
        ! env | grep -e sk-ant-test -e shell-only && ! touch /usr/probe 2>/dev/null &&
        ! touch "$(dirname "$(command -v ruff)")/probe" 2>/dev/null && ruff --version >&2
    """.strip()
    offline = f"{walls} && ! {reaches(ports[0])}"
    repo.commit(COUNTER | {"eval/score.sh": f"{offline} && cat src/value.txt"})
    repo.agent(
        f"{offline} && {WIN}",
        workspace={"setup": f"{walls} && {reaches(ports[0])} && ! {reaches(ports[1])}"},
        constraints={"guards": [offline]},
    )

    registry = {"PIP_INDEX_URL": f"http://me:password@localhost:{ports[0]}/simple"}
    expect(repo.run(ANTHROPIC_API_KEY="sk-ant-test", OTHER="shell-only", **registry), None)


def test_a_coder_gets_the_network_and_secrets_that_its_file_asks_for(repo, ports):
    repo.commit(COUNTER | {"eval/score.sh": 'test -z "$KEY" && cat src/value.txt'})
    uses = f'{reaches(ports[0])} && test ${{#KEY}} = 18 && {WIN} && echo "Used $KEY"'
    leaks = "echo 3 > src/value.txt; echo $KEY > src/key"
    repo.agent(uses, leaks, coder={"network": True, "secrets": ["KEY"]})

    result = repo.run(KEY="correct-horse-1234", TENET_SANDBOX_ALLOW=f"127.0.0.1:{ports[0]}")

    expect(result, None, "adds a secret")
    assert result["rounds"][0]["task"] == "Used [secret]"
    assert b"correct-horse" not in b"".join(p.read_bytes() for p in repo.home.glob("tenet.db*"))


@pytest.mark.parametrize("listed", [False, True])
def test_this_machines_services_are_out_of_reach_unless_the_operator_lists_them(
    counter, ports, listed
):
    gateway = "10.0.2.2"  # how the sandbox's own router names this machine's loopback
    closed = f"! {reaches(ports[1])} && ! {reaches(ports[1], gateway)}"
    own = "python3 -c 'import socket as s; l = s.create_server((\"\", 0)); s.create_connection(l.getsockname())'"
    counter.agent(
        f"/usr/sbin/nft flush ruleset; {closed} && {own} && {WIN}",
        coder={"network": True},
        workspace={"env": {"HTTPS_PROXY": f"http://127.0.0.1:{ports[1]}"}},
    )

    expect(counter.run(TENET_SANDBOX_ALLOW=f"localhost:{ports[0]}" * listed), None)


def test_the_rules_close_private_and_link_local_addresses():
    *_, opened, closed = (
        x for x in ruleset(allowed_addresses(["10.1.0.0/16"])).splitlines() if "daddr" in x
    )

    assert opened.split() == ["ip", "daddr", "10.1.0.0/16", "accept"]
    for network in ("10.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"):
        assert network in closed and closed.endswith("reject")


def test_tenets_own_keys_are_not_handed_on(counter):
    ran = counter.agent(WIN, coder={"secrets": ["ANTHROPIC_API_KEY"]}).tenet(
        "run", "bump", ANTHROPIC_API_KEY="sk-ant-test"
    )

    assert ran.status == 2 and "[coder] secrets names ANTHROPIC_API_KEY" in ran.stderr


def test_git_in_the_sandbox_is_a_throwaway(counter, tmp_path):
    hook = f"printf '#!/bin/sh\\ntouch {tmp_path}/hooked' > .git/hook; chmod +x .git/hook"
    meddle = f"{hook}; git config core.fsmonitor $PWD/.git/hook; git config own.mark 1; {WIN}"
    fresh = '! git config own.mark && test -z "$(git remote)" && echo 3 > src/value.txt'

    expect(counter.agent(meddle, fresh).run(), None, None)

    assert not (tmp_path / "hooked").exists()


def test_no_process_is_left(repo):
    mark = f"stray-{uuid.uuid4().hex}"
    stray = f"(setsid bash -c 'sleep 600; : {mark}' &)"
    repo.commit(COUNTER | {"eval/score.sh": f"{stray}; cat src/value.txt"})
    repo.agent(f"{stray}; {WIN}", f"{stray}; sleep 600", agent={"time_budget_seconds": 2})

    expect(repo.run(), None, "timed out")

    assert not [p for p in psutil.process_iter(["cmdline"]) if mark in str(p.info["cmdline"])]
    assert not list(repo.home.glob("repositories/*/scratch/*"))


def test_a_suite_that_needs_postgresql(repo):
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    ask = "psql -h localhost -d postgres -Atc"
    # A table left by an earlier run would make this fail.
    query = f'{ask} "create table t (n int)" >&2 && {ask} "$(cat src/query.sql)"'
    repo.commit({"src/query.sql": "select 1", "eval/score.sh": query})
    workspace = {
        "setup": "initdb -N ~/data",
        "services": ["postgres -D ~/data -k /tmp -F"],
        "env": {"PATH": f"{tools}:$PATH"},
    }
    coder = f"{ask} \"select 'select 2'\" > src/query.sql"
    repo.agent(coder, workspace=workspace, constraints={"guards": [f"{ask} 'select 1'"]})

    assert repo.run()["final"] == 2


def test_a_service_that_fails_is_named(counter):
    result = counter.agent(WIN, workspace={"services": ["echo no port; exit 4"]}).run(status=1)

    assert "exited with 4" in result["message"] and "no port" in result["message"]


def test_a_sandbox_that_cannot_start_says_how_to_fix_it(counter, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    (tools / "unshare").write_text("#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1")
    (tools / "unshare").chmod(0o755)
    path = f"{tools}:{counter.env['PATH']}"

    ran = counter.agent(WIN).tenet("run", "bump", PATH=path)

    assert ran.status == 1
    for advice in ("Operation not permitted", "sysctl", "--no-sandbox"):
        assert advice in ran.stderr
    expect(counter.run("--no-sandbox", PATH=path), None)


def test_without_its_filter_only_your_own_setup_gets_a_network(counter, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    (tools / "slirp4netns").write_text("#!/bin/sh\necho 'no /dev/net/tun'; exit 1")
    (tools / "slirp4netns").chmod(0o755)
    path = f"{tools}:{counter.env['PATH']}"
    counter.agent(WIN, workspace={"setup": "true"}, coder={"network": True})

    result = counter.run(status=1, PATH=path)

    assert result["baseline"] == 1 and "network can't start: no /dev/net/tun" in result["message"]
    assert "no /dev/net/tun" in counter.tenet("doctor", PATH=path).text
