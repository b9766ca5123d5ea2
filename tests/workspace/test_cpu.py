import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait

from tenet.workspace.sandbox.cpu import reserve_core, reserve_machine, wait_for_timing_eval


def test_as_many_evals_run_at_once_as_there_are_cores_and_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2})
    full, room = threading.Barrier(3, timeout=60), threading.Semaphore(3)

    def evaluate(_):
        with reserve_core():
            admitted = room.acquire(blocking=False)
            full.wait()
            room.release()
        return admitted

    with ThreadPoolExecutor(9) as pool:
        assert all(pool.map(evaluate, range(9)))


def test_a_runs_own_work_waits_for_a_timing_eval_and_for_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ThreadPoolExecutor(1) as other_run:
        with reserve_machine():
            other_run.submit(wait_for_timing_eval).result(60)
        with reserve_machine(alone=True):
            waiting = other_run.submit(wait_for_timing_eval)
            assert not wait([waiting], 0.2).done
        waiting.result(60)
