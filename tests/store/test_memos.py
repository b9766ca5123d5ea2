"""`memos` is only a cache. test_upgrade_in_progress.py empties it during a resumed night."""

import sqlite3
from contextlib import closing


def test_scores_keep_their_unit_when_the_cache_is_emptied(repo):
    repo.commit({"src/time": "900 ms\n", "eval/score.sh": 'echo "METRIC time=$(cat src/time)"\n'})
    repo.agent("true", agent={"direction": "minimize", "metric": "time"})
    assert repo.run()["baseline"] == 900

    with closing(sqlite3.connect(repo.home / "tenet.db")) as database, database:
        assert database.execute("DELETE FROM memos").rowcount
    repo.commit({"src/time": "1.2 s\n"})
    assert repo.run()["baseline"] == 1200
