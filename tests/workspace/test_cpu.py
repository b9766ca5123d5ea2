import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tenet.workspace.sandbox import cpu
from tenet.workspace.sandbox.cpu import Need, reserve, wait_for_timing_eval


@pytest.fixture
def cores(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(machine))
    monkeypatch.setattr("os.sched_setaffinity", lambda *_: None)
    machine = {0, 1, 2}
    return machine


def test_as_many_evals_run_at_once_as_there_are_cores_and_no_more(cores):
    full, room = threading.Barrier(3, timeout=60), threading.Semaphore(3)

    def evaluate(_):
        with reserve(Need.CORE):
            admitted = room.acquire(blocking=False)
            full.wait()
            room.release()
        return admitted

    with ThreadPoolExecutor(9) as pool:
        assert all(pool.map(evaluate, range(9)))


def test_a_runs_own_work_waits_for_a_timing_eval_and_for_no_other(cores):
    with ThreadPoolExecutor(1) as other_run:
        with reserve(Need.LIGHT):
            other_run.submit(wait_for_timing_eval).result(60)
        with reserve(Need.TIMING):
            waiting = other_run.submit(wait_for_timing_eval)
            assert not wait([waiting], 0.2).done
        waiting.result(60)


def cores_given(need):
    with reserve(need) as given:
        return given


def test_waiters_are_served_in_order_and_told_why_while_their_clock_stands(cores, monkeypatch):
    monkeypatch.setattr(cpu, "SHOW_AFTER_SECONDS", 0)
    needs, served = [Need.TIMING, Need.CORE, Need.TIMING, Need.LIGHT], []
    shown = [[] for _ in needs]

    def work(number):
        with cpu.showing_waits(shown[number].append) as progress:
            progress("Measuring")
            began = cpu.working_time()
            with reserve(needs[number]):
                served.append(number)
            return cpu.working_time() - began

    with ThreadPoolExecutor(4) as pool, reserve(Need.LIGHT):
        counted = []
        for number in range(4):
            counted.append(pool.submit(work, number))
            while len(shown[number]) < 2 and not counted[-1].done():
                time.sleep(0.01)
        time.sleep(1)
    assert served == [0, 1, 2, 3]
    assert shown[0][1].startswith("Waiting for other runs' commands to end")
    assert shown[3][1] == "Waiting for another run's timing eval (4 ahead)"
    assert {lines[-1] for lines in shown} == {"Measuring"}
    assert min(each.result() for each in counted) < 1


def test_with_cores_to_spare_a_timing_eval_has_its_own_and_the_rest_go_on(cores, monkeypatch):
    cores.update(range(8))
    monkeypatch.setattr(cpu, "_physical_core", lambda core: (core % 4, core))
    assert cores_given(Need.CORE) == cores
    with ThreadPoolExecutor(1) as other_run, reserve(Need.TIMING) as own:
        assert own == {2, 6, 3, 7}
        assert other_run.submit(cores_given, Need.CORE).result(60) == cores - own
        other_run.submit(wait_for_timing_eval).result(60)
    with reserve(Need.LIGHT) as between_measurements:
        assert between_measurements == cores - own
        assert cores_given(Need.TIMING) == own


def test_the_place_of_a_process_that_died_is_freed(cores, tmp_path):
    cores_given(Need.CORE)
    (left := tmp_path / "tenet-cpu-queue/1-1-timing-7").touch()
    assert cores_given(Need.TIMING) == cores and not left.exists()
