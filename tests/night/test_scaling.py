"""What a night asks of the store does not grow with its history. SQLite's steps are counted."""

from sqlalchemy import event, text

from tenet.config.load import AgentFiles
from tenet.night.learning import feedback, mining, queries
from tenet.night.report import scorecard, tonight
from tenet.store import leases
from tenet.store.database import Store
from tenet.store.ledger import Ledger
from tenet.store.runs import RunLog

COPIES = "WITH RECURSIVE n(i) AS (SELECT {} UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
GROW = (
    "INSERT INTO runs (id, repository_id, agent, status, request, plan, result, created_at, fate) "
    "SELECT i, 1, agent, status, request, '{{}}', result, created_at, 'merged' FROM n, runs WHERE id = 1",
    "INSERT INTO rounds (run_id, number, record, diff, transcript, created_at) "
    "SELECT i, number, record, '', '[]', created_at FROM n, rounds WHERE run_id = 1",
    "INSERT INTO tuples (repository_id, run_id, agent, identity, at, source, judged, record) "
    "SELECT 1, i, agent, identity, at + i, source, judged, record FROM n, tuples WHERE run_id = 1",
    "INSERT INTO charges (run_id, model, usd, created_at) SELECT i, '', 0, unixepoch() FROM n",
)


def test_planning_scoring_and_reserving_read_no_more_of_a_long_history(counter):
    counter.agent("echo 2 > src/value.txt").run()
    store, steps = Store(f"sqlite:///{counter.home}/tenet.db"), [0]
    agent, lease = (
        AgentFiles.in_folder(counter.path).load("bump").agent,
        leases.acquire(store, 1, "x"),
    )
    mining.mine_rounds(store, 1)

    def count():
        steps[0] += 1

    def work_with(first, last):
        with store.write() as session:
            for statement in GROW:
                session.execute(text((COPIES + statement).format(first, last)))
        steps[0] = 0
        mining.mine_rounds(store, 1)
        Ledger(lease, last, 1).reserve("model", 0.1, 0.1)
        RunLog(lease, last).earlier_rounds(200)
        RunLog(lease, last).lessons(5)
        with store.write() as session:
            assert (
                tonight(session, 1, [agent]).planned_runs and scorecard(session, 1).agents[0].signal
            )
            feedback.record_decision(session, 1, [], feedback.BranchStatus.MERGED)
            session.scalars(queries.newest(1, True, 500)).all()
        return steps[0]

    event.listen(store.engine, "checkout", lambda raw, *_: raw.set_progress_handler(count, 100))
    assert work_with(2, 1000) * 1.2 > work_with(1001, 20_000) > 0
