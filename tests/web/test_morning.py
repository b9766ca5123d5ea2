"""The pages say what needs a person, and what became of each run."""

import re
import time
from html import unescape

import pytest
from sqlalchemy import event

from tenet.night import nights
from tenet.night.learning.feedback import follow_offers, record_decision
from tenet.night.learning.mining import mine_runs
from tenet.night.learning.tuples import BranchStatus
from tenet.night.outcomes import RunOutcome
from tenet.night.planner import CandidateAgent
from tenet.night.report import scorecard
from tenet.records import Request, RequestDetails, Round
from tenet.run.context import Progress
from tenet.service import dashboard, recovery
from tenet.service.repos.served import ServedRepo
from tenet.service.runs.progress import Reporter
from tenet.stop import Overdue, Stop
from tenet.store import leases, ledger, offers, preferences, setup_pull
from tenet.store.queue import outbox
from tenet.store.runs import RunLog
from tenet.store.tables import ChargeRow, NightRow, OutboxRow, RunRow, TicketRow
from tests.support.repo import COUNTER, verdicts
from tests.web import example
from tests.web.site import words

REPO = "/repos/acme/widgets"
REFUSAL = "GitHub answered 403: pull requests are turned off."


@pytest.fixture
def rita(site, widgets):
    widgets.push(example.FILES)
    (browser := site.person("rita")).get("/")
    assert site.row("acme/widgets").id == 1
    return browser


def gain(session, agent, state=None, before=10, after=9, **how):
    facts = {"task": "", "reason": "", "before": before, "after": after}
    id = example.add_run(
        session, 1, agent, [Round(number=1, verdict="kept", commit="c" * 40, **facts)]
    )
    example.amend_result(session, id, head=f"head-{id}")
    if state:
        example.offer(session, id, state, **how)
    return id


def section(browser, id, path=REPO):
    return re.search(rf'(?s)<section id="{id}">.*?</section>', browser.get(path).text)[0]


def listed(html):
    """The runs' list, as each run's badge."""
    found = re.findall(
        r'(?s)/runs/(\d+)">.*?class="badge \w+">(.*?)<', html.partition('id="runs"')[2]
    )
    return {int(id): label for id, label in found}


def test_each_run_shows_what_became_of_it_and_is_found_by_that(site, rita):
    with site.store.write() as session:

        def ended(agent, action="run", **result):
            request = Request(agent=agent, steer=RequestDetails(action=action))
            return example.add_ended(session, 1, request, **result)

        expected = {
            gain(session, "cli-speed", "merged"): "Merged",
            gain(session, "cli-speed", "closed"): "Closed",
            gain(session, "cli-speed", "withdrawn"): "Not published",
            (waited := gain(session, "cli-speed")): "Open",  # the next run opened it
            gain(session, "cli-speed", "open"): "Open",
            (held := gain(session, "test-coverage", "small", 9, 10)): "Held back",
            (refused := gain(session, "code-quality", "open", refusal=REFUSAL)): "Not published",
            (unpushed := gain(session, "onboarding-success")): "Not published",
            ended("score-3", "score", stop_reason="rounds"): "Answered",
            ended("poor", stop_reason="budget", message="It has $0.01 left."): "Out of budget",
            ended("late", stop_reason="budget", message=str(Overdue())): "Out of time",
            ended("broken", problem="No such eval."): "Failed",
            ended("vague", stop_reason="gave_up", questions=["Which?"]): "Needs an answer",
            ended("stopped", stop_reason="cancelled"): "Stopped",
        }
        session.get_one(TicketRow, unpushed).problem = "The push was refused."
        mine_runs(session, 1)
        follow_offers(session, 1)
    assert listed(rita.get(REPO).text) == expected
    for outcome in RunOutcome:
        found = listed(rita.get(f"{REPO}?outcome={outcome.name.lower()}").text)
        assert found == {id: label for id, label in expected.items() if label == outcome}
    assert list(listed(rita.get(f"{REPO}?agent=cli-speed&outcome=Open+").text)) == [5, 4]

    assert "Pull request #105" in rita.text(f"{REPO}/runs/{waited}")
    for id in (held, unpushed):
        page = rita.text(f"{REPO}/runs/{id}")
        assert "tenet/" not in page and "was not pushed" in page
    page = rita.get(f"{REPO}/runs/{refused}").text
    assert REFUSAL in page and "tenet/code-quality" in page and '<b class="good">' not in page

    needs = words(section(rita, "needs-you"))
    for cause in (REFUSAL, "The push was refused.", "$0.01 left", "No such eval.", "Which?"):
        assert cause in needs
    assert "of late" not in needs and "of stopped" not in needs


def test_the_pages_and_the_dashboard_list_the_same_things(site, rita, github):
    assert "nothing has failed" in rita.text(REPO)
    example.fill(site.store, 1, 1)
    with site.store.write() as session:
        example.add_troubles(session, 1)
        failed = nights.add(session, 1, nights.NightRequest())
        session.get_one(NightRow, failed).close("The default branch is gone.")
        dashboard.update(session, 1)
        board = outbox.find(session, 1, dashboard.KEY).payload["body"]
    needs = section(rita, "needs-you")
    links = re.findall(r'class="grow"><a href="([^"]*)"', needs)
    on_github = [f"{github.url}/acme/widgets/{to}" for to in ("pull/101", "pull/103", "issues/41")]
    assert links == [*on_github, "#last-night", f"{REPO}/runs/6", f"{REPO}/runs/2"]
    for said in ("#101", "expired coupon", "fails on the base", "is gone", "too small to be worth"):
        assert said in words(needs) and said in board
    night = words(section(rita, "last-night"))
    assert "The default branch is gone." in night and "cli-speed" not in night
    assert "2 to review 1 to answer 2 failed 1 held back" in rita.text("/")

    with site.store.write() as session:
        example.queue(session, 1, Request(agent="onboarding-success"))
    assert "fails on the base" not in section(rita, "needs-you")


def test_the_home_page_asks_no_more_for_more_repositories(site, rita, github):
    queries = []
    event.listen(site.store.engine, "before_cursor_execute", lambda *_: queries.append(1))

    def cost(*names):
        for name in names:
            github.create_repo(f"acme/{name}", {"a": ""}).grant("rita", "read")
        site.let_pass(120)
        rita.get("/")
        for name in names:
            example.fill(site.store, id := site.row(f"acme/{name}").id, 1)
            with site.store.write() as session:
                example.add_troubles(session, id)
        queries.clear()
        return rita.text("/"), len(queries)

    (_, few), (page, many) = cost("x"), cost("y", "z")
    assert few == many and "Pull requests to review 6" in page
    assert page.index("acme/ z") < page.index("acme/ widgets")


def test_a_closed_pull_requests_gain_counts_nowhere(site, rita):
    with site.store.write() as session:
        gain(session, "cli-speed", "merged", 100, 90)
        gain(session, "cli-speed", None, 90, 70)  # held back, and then part of the next
        last = gain(session, "cli-speed", "open", 70, 60)
        example.amend_result(session, last, baseline=90)
        mine_runs(session, 1)
        follow_offers(session, 1)

    def after(state, status):
        with site.store.write() as session:
            [offer, _] = offers.find(session, 1, list(offers.OfferState))
            offers.amend(session, offer, state=offers.OfferState(state))
            record_decision(session, 1, [f"head-{last}"], status)
            follow_offers(session, 1)
            line = scorecard(session, 1).line_of("cli-speed")
        shown = re.search(r"is better (\d+) Total gain (\d+)", rita.text(REPO))
        return (*map(int, shown.groups()), line.gain, line.merged)

    assert after("closed", BranchStatus.CLOSED) == (90, 10, 10, 1)
    assert after("open", BranchStatus.OFFERED) == (60, 40, 40, 1)
    assert after("merged", BranchStatus.MERGED) == (60, 40, 40, 2)


def test_unconfirmed_rounds_share_the_fate_of_the_run_that_takes_them_up(site, rita):
    def run(before, after, carries=False, **result):
        id = gain(session, "cli-speed", None, before, after)
        example.amend_result(session, id, **result)
        if carries:
            row = session.get_one(RunRow, id)
            row.plan = row.plan | {"start": "carried"}
        mine_runs(session, 1)
        return f"head-{id}"

    def total():
        return scorecard(session, 1).line_of("cli-speed").gain

    stopped = {"branch": None, "unconfirmed": True}
    with site.store.write() as session:
        run(100, 92, **stopped)
        run(92, 88, carries=True, **stopped)
        head = run(88, 86, carries=True)
        for status, expected in ((BranchStatus.CLOSED, 0), (BranchStatus.MERGED, 14)):
            record_decision(session, 1, [head], status)
            assert total() == expected
        run(86, 80, **stopped)
        run(80, 79, carries=True, branch=None)  # the confirmation refuses both
        assert total() == 14
        run(86, 80, **stopped)
        run(86, 85)  # it starts from the base again
        assert total() == 15


def test_paging_goes_both_ways_and_keeps_the_filter(site, rita):
    with site.store.write() as session:
        for _ in range(35):
            for agent in ("a&b", "other"):
                id = example.add_ended(session, 1, Request(agent=agent), "No.")
        session.get_one(RunRow, id).created_at = 1_700_000_000
        preferences.save_repository(session, 1, "alice", time_zone="Asia/Tokyo")
    assert "Wed 15 Nov 2023, 07:13 JST" in rita.text(REPO)
    page, seen = rita.get(f"{REPO}?agent=a%26b&outcome=failed").text, []
    for label in ("Older", "Older", "Newer", "Newer"):
        seen.append(list(listed(page)))
        page = rita.get(unescape(re.search(rf'href="([^"]*)">{label} runs', page)[1])).text
    assert seen[0] + seen[1] + seen[2] == list(range(69, 0, -2)) and seen[3] == seen[1]
    assert list(listed(page)) == seen[0] and "Newer runs" not in page


def test_the_meter_and_the_plan_know_what_would_stop_a_night(site, rita, widgets):
    script = '[agent]\nmetric = "m"\ndirection = "minimize"\n[eval]\ncommand = "m"\n'
    script += '[coder]\ncommand = "c"\nsecrets = ["NPM_TOKEN"]\n'
    widgets.push({".tenet/agents/script.toml": script, ".tenet/agents/broken.toml": "[agent"})
    with site.store.write() as session:
        shared, own = ledger.month_caps(session, 1, time.time())
        for cap, usd in ((shared, 290), (own, 4)):
            session.execute(ledger.ADD, {"scope": cap.scope, "usd": usd})
        preferences.save_repository(session, 1, "alice", month_budget_usd=50)
    assert "All repositories this month $290.00 of $300.00 $4.00 of it here" in rita.text(REPO)
    plan = words(section(rita, "plan"))
    assert plan.count("can't start") == 6 and "1 round" in plan  # `points` has a command
    assert "needs an API key" in plan and "NPM_TOKEN" in plan and "not valid TOML" in plan


def test_a_run_and_a_night_show_what_batches_saved(site, rita):
    with site.store.write() as session:
        id = gain(session, "cli-speed")
        example.amend_result(session, id, cost_usd=0.4, saved_usd=0.3)
        session.add(ChargeRow(run_id=id, model="claude-sonnet-5-6", usd=0.4, saved_usd=0.3))
        night_id = nights.add(session, 1, nights.NightRequest(), queued=False)
        with nights.editing(session, night_id) as night:
            planned = {"candidate": CandidateAgent("cli-speed"), "sign": 1, "budget_usd": 5}
            night.deadline, night.planned_runs = 1, [nights.PlannedRun(**planned, run_id=id)]
    assert "Batches saved $0.30" in rita.text(f"{REPO}/runs/{id}")
    assert "$0.40 of $15.00 (batches saved $0.30)" in rita.text(REPO)


def test_a_live_run_shows_its_newest_step_and_when_an_outage_is_tried_again(site, rita):
    with site.store.write() as session:
        id = example.queue(session, 1, Request(agent="cli-speed"))
        session.get_one(TicketRow, id).begin_attempt()
    lease = leases.acquire(site.store, 1, "cli-speed")
    report = Reporter(site.service, RunLog(lease, id), None, Stop())
    for step in ("Measuring the baseline", "The coder is working"):
        report(Progress(step))
    assert "The coder is working" in rita.text(f"{REPO}/runs/{id}")

    def retry_time(row):
        row.postpone("GitHub answered 502.", 300)
        return time.strftime("%H:%M:%S UTC", time.gmtime(row.due_at))

    lease.expire_at(0)
    with site.store.write() as session:
        run_at = retry_time(session.get_one(TicketRow, id))
        example.offer(session, won := gain(session, "code-quality"), "open", refusal="Unsent")
        write_at = retry_time(outbox.find(session, 1, f"pull:run-{won}"))
    for run, status, at in ((id, "Waiting", run_at), (won, "Publishing", write_at)):
        page = rita.text(f"{REPO}/runs/{run}")
        assert f"#{run} {status}" in page and re.search(f"502. Tenet tries again on .*{at}", page)


def test_the_output_of_a_refused_confirmation_is_on_the_runs_page(start, counter, tmp_path):
    fails = "{ echo '<b>the cause</b>'; echo the last line; exit 1; } >&2"
    check = f"test ! -e {tmp_path}/broken || {fails}\n"
    counter.commit({"eval/score.sh": check + COUNTER["eval/score.sh"]})
    result = counter.agent("echo 2 > src/value.txt", f"touch {tmp_path}/broken").run("--no-sandbox")
    assert (verdicts(result), result["branch"]) == (["kept", "reverted"], None)

    page = start(TENET_HOME=str(counter.home)).operator().get("/local/1/runs/1").text
    output = re.search(r'(?s)Nothing is delivered.*?<pre class="output"[^>]*>(.*?)</pre>', page)[1]
    assert "&lt;b&gt;the cause&lt;/b&gt;\nthe last line" in output


def test_a_local_night_that_fails_while_preparing_is_the_last_night(start, counter):
    counter.agent("true").write({".tenet/config.toml": '[night]\nschedule = "often"'})
    assert counter.tenet("nightly").status == 2
    counter.write({".tenet/config.toml": ""})

    browser = start(TENET_HOME=str(counter.home)).operator()
    assert "It could not go on" in words(section(browser, "last-night", "/local/1"))
    assert "schedule" in words(section(browser, "needs-you", "/local/1"))


def test_the_pull_request_that_sets_tenet_up_needs_a_review(site, rita, widgets):
    widgets.push({"a": "1"}, branch=setup_pull.BRANCH)
    pull = widgets.open_pull(setup_pull.BRANCH)
    with site.store.write() as session:  # as an earlier version left it
        sent = {"payload": {"branch": pull.head}, "remote_id": pull.number}
        session.add(OutboxRow(repository_id=1, key="pull:a", kind="PullRequest", **sent))
        outbox.find(session, 1, "pull:a").close()
    recovery.reconcile(ServedRepo.load(site.service, 1))
    assert f"To review Pull request #{pull.number}" in words(section(rita, "needs-you"))
    assert "1 to review" in rita.text("/")
    with site.store.read() as session:
        assert outbox.find(session, 1, dashboard.KEY) is None  # no issue is opened for it alone
