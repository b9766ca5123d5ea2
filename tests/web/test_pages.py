import re

from sqlalchemy import event

from tenet.records import Request, Round
from tenet.store import repositories, runs
from tenet.store.tables import RunRow, TicketRow
from tests.web import example
from tests.web.site import words

REPO = "/repos/acme/widgets"


def test_a_repository_and_a_noisy_run_show_their_evidence(site, widgets):
    widgets.push(example.FILES | {".tenet/agents/broken.toml": "[agent"})
    rita = site.person("rita")
    assert "No runs yet" in rita.text(REPO) and "is not valid TOML" in rita.text(REPO)
    example.fill(site.store, site.row("acme/widgets").id, 4)

    page = rita.get(REPO).text
    assert page.count("<circle") == 4 * 20 and "of 80 rounds" in page and "Older runs" in page
    assert "onboarding-success" in words(page.partition('id="plan"')[2]).partition("Runs")[0]
    assert "No night has run" not in page
    assert "#1 " in rita.text(f"{REPO}?before=2") and "#2 " not in rita.text(f"{REPO}?before=2")
    assert rita.get(f"{REPO}/runs/1").text.count("<circle") == 5 * 24
    assert "<circle" not in (exact := rita.get(f"{REPO}/runs/4").text)
    assert example.STALLED.text in exact


def test_a_long_run_is_paged_and_nothing_is_out_of_reach(site):
    rita = site.person("rita")
    rita.get("/")
    facts = {"verdict": "reverted", "reason": "", "before": -1e308, "after": 1e308}
    rounds = [Round(number=n, task=f"Idea {n}.", **facts) for n in range(1, 13)]
    diff = example.DIFF + "+filler\n" * 2000 + "+the last line\n"
    with site.store.write() as session:
        example.add_run(session, site.row("acme/widgets").id, "cli-speed", rounds, diff=diff)
    first = rita.text(f"{REPO}/runs/1")
    assert "Idea 10." in first and "Idea 11." not in first and "the last line" not in first
    assert "Idea 12." in rita.text(f"{REPO}/runs/1?from=11")
    assert "the last line" in rita.text(f"{REPO}/runs/1/rounds/3")
    assert "nan" not in rita.get(REPO).text


def test_two_clicks_start_one_run_and_stop_ends_it(site):
    will = site.person("will")
    [url] = {will.post(f"{REPO}/runs", agent="points").location for _ in range(2)}
    assert "Queued" in will.text(url) and "by will" in will.text(url)
    will.post(f"{url}/stop")
    assert "will stopped the run before it began" in will.text(url)
    assert "data-pulse" not in will.get(url).text

    url = will.post(f"{REPO}/runs", agent="points").location
    with site.store.write() as session:
        session.get_one(TicketRow, 2).begin_attempt()
    for _ in range(2):
        will.post(f"{url}/stop")
    with site.store.read() as session:
        assert session.get_one(TicketRow, 2).stops == 1 and "#2 Stopping" in will.text(url)


def test_a_cli_run_whose_process_died_is_not_shown_as_running(start, tmp_path):
    site = start()
    with site.store.write() as session:
        runs.create(
            session, repositories.register(session, "k", str(tmp_path)).id, Request(agent="a")
        )
    page = site.operator().get("/local/1/runs/1").text
    assert "Interrupted" in page and "data-pulse" not in page


def test_the_database_does_no_more_work_for_a_longer_history(site, widgets):
    widgets.push(example.FILES)
    rita, steps = site.person("rita"), []
    rita.get(REPO)

    @event.listens_for(site.store.engine, "checkout")
    def count(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def work(nights):
        example.fill(site.store, site.row("acme/widgets").id, nights)
        rita.get(REPO)
        steps.clear()
        for path in ("/", REPO, f"{REPO}/runs/1"):
            rita.text(path)
        return len(steps)

    assert work(13) * 1.2 > work(52)


def test_the_operator_sees_a_cli_run_with_no_app(start, counter):
    counter.agent("echo 2 > src/value.txt; echo 'Raise <b>it</b>'", "echo 0 > src/value.txt").run()
    browser = start(TENET_HOME=str(counter.home)).operator()
    assert "project this machine Last run: bump" in browser.text("/")
    assert browser.text("/local/1").count("1 of 2 rounds") == 2
    page = browser.text("/local/1/runs/1")
    assert "On a local branch" in page and "Raise <b>it</b>" in page and "src/value.txt +1" in page


def test_a_build_shows_each_check_in_each_round_and_the_output_behind_a_revert(start, counter):
    script = """
        v=$(cat src/value.txt); n=0
        check() { if [ $2 = 0 ]; then n=$((n+1)); p=true; else p=false; fi
          all="$all${all:+,}{\\"name\\": \\"$1\\", \\"pass\\": $p, \\"detail\\": \\"$1 got $v\\"}"; }
        check odd $((1 - v % 2)); check big $((v < 5)); check huge $((v < 100))
        echo "{\\"checks\\": [$all]}"
    """
    guard = 'grep -qv 7 src/value.txt || { echo "first: $TOKEN"; seq 9000; exit 1; }'
    counter.commit({"eval/score.sh": script}).agent(
        *(f"echo {value} > src/value.txt" for value in (6, 7, 9)),
        agent={"scope": "build"},
        constraints={"guards": [guard]},
        workspace={"secrets": ["TOKEN"], "env": {"TOKEN": "s3cr3t-value"}},
    ).run(TOKEN="s3cr3t-value")
    html = start(TENET_HOME=str(counter.home)).operator().get("/local/1/runs/1").text
    rows = re.findall(r"(?s)<tr>\s*<td>(\w+)(.*?)</tr>", html.partition('id="rounds"')[0])
    assert {name: re.findall(r'<td class="(\w+)"', cells) for name, cells in rows} == {
        "odd": ["pass", "fail", "pass", "pass", "pass"],
        "big": ["fail", "pass", "pass", "pass", "pass"],
        "huge": ["fail"] * 5,
    }
    assert "odd got 6" in html and "huge got 9" in html and "2 of 3 pass" in html
    [_, output] = re.findall(r"(?s)behind the verdict.*?<pre[^>]*>(.*?)</pre>", html)
    assert "first: [secret]" in output and "9000" in output and len(output) < 8100


def test_links_follow_a_renamed_repository_for_its_readers_only(site, widgets, github):
    rita, alice = site.person("rita"), site.person("alice")
    rita.get("/")
    with site.store.write() as session:
        example.add_history(session, site.row("acme/widgets").id, 1)
    widgets.rename("acme/gizmos")
    alice.get("/")  # Tenet learns of it, while what it knows of rita is still fresh
    assert "cli-speed #1" in rita.text("/repos/acme/gizmos/runs/1")
    for rest in ("", "/runs/1?from=3", "/runs/1/rounds/2", "/settings"):
        assert alice.get(f"/repos/Acme/Widgets{rest}").location == f"/repos/acme/gizmos{rest}"

    github.create_repo("acme/widgets", {"a": ""}).grant("omar", "admin")
    site.let_pass(120)
    omar = site.person("omar")
    assert "No runs yet" in omar.text(REPO) and "No runs yet" in alice.text(REPO)
    assert omar.get(f"{REPO}/runs/1").status_code == 404
    assert alice.get(f"{REPO}/runs/1").location == "/repos/acme/gizmos/runs/1"


def test_what_became_a_secret_later_is_in_no_text_of_a_run(site):
    alice, secret = site.person("alice"), "not-yet-a-secret"
    alice.get("/")
    round = Round(
        number=1, verdict="kept", before=1, after=2, commit="c" * 40, task=secret, reason=secret,
        notes=[secret], failing=[secret], secondary={secret: 1},
        findings=[{"pattern": "stalled", "text": secret}], disputes=[{"check": secret, "reason": secret}],
    )  # fmt: skip
    with site.store.write() as session:
        id = example.add_run(session, site.row("acme/widgets").id, "cli-speed", [round])
        run = session.get_one(RunRow, id)
        run.result = run.result | {
            "notes": [secret],
            "guards": [{"command": "a", "summary": secret}],
        }
    shown = alice.text(f"{REPO}/runs/1").count(secret)
    for name, value in (("A", secret), ("B", "kept")):
        alice.post(f"{REPO}/settings", secret_name=name, secret_value=value)
    page = alice.text(f"{REPO}/runs/1")
    assert page.count("[secret]") == shown == 10 and secret not in page and "Kept" in page
