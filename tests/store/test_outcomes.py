from collections import Counter

from tenet.admin.runs import RunFilter
from tenet.night.outcomes import RunOutcome, summaries
from tenet.records import Request
from tenet.service.attention import needs_attention
from tenet.store import browse, leases, runs
from tenet.store.queue import outbox
from tests.web import example


def test_a_run_of_the_cli_shows_what_became_of_its_pull_request(store):
    url = "https://github.com/acme/widgets/pull/7"
    with store.write() as session:
        for stored in ({}, {"publish_error": "No."}, {"pull_request": url, "publish_error": "No."}):
            id = runs.create(session, 1, Request(agent="a")).id
            runs.abandon(session, id, "")
            example.amend_result(session, id, branch="tenet/a", stop_reason="rounds", **stored)
        assert [(run.outcome, run.pull_number) for run in summaries(session)] == [
            ("Open", 7),
            ("Not published", None),
            ("On a local branch", None),
        ]


def test_both_databases_tell_what_became_of_runs_and_what_needs_a_person(store):
    example.fill(store, 1, 2)
    leases.acquire(store, 1, "local")
    with store.write() as session:
        example.add_troubles(session, 1)
        last = [runs.create(session, 1, Request(agent="local")).id for _ in range(2)][-1]
        found = {o: RunFilter(1, outcome=o).page(session, 20, None, None).runs for o in RunOutcome}
        assert {outcome.value: len(each) for outcome, each in found.items() if each} == {
            "Merged": 3,
            "Open": 2,
            "Held back": 1,
            "No gain": 2,
            "Needs an answer": 1,
            "Failed": 1,
            "Interrupted": 1,
            "Under way": 1,
        }
        assert len(RunFilter(1, "(builds)").page(session, 20, None, None).runs) == 1
        assert needs_attention(session, 1).counts == Counter(pulls=2, asking=1, failed=1, held=1)
        assert browse.newest_runs(session, [1]) == [last] and not outbox.failed(session, 1, 0)
