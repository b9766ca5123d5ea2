import json

from tenet.languages.reports import read_report
from tenet.languages.results import Case

UNITTEST = """\
test_a (m.C.test_a) ... skipped "doesn't work"
test_b (m.C.test_b)
Files skipped 'here' ... Loaded (cache)
Loaded (cache)
ok
test_c (m.Old) ... unexpected success
test_d (m.Old) ... all is ok
FAIL

======================================================================
FAIL: test_d (m.Old)
AssertionError: 1 != 2
Ran 4 tests in 0.1s
"""


def test_unittest_of_any_version_and_with_any_output():
    assert read_report(UNITTEST, b"") == {
        "m.C.test_a": Case("skipped"),
        "m.C.test_b": Case("passed"),
        "m.Old.test_c": Case("failed"),
        "m.Old.test_d": Case("failed", "AssertionError: 1 != 2"),
    }


def test_tap_go_and_cargo_in_colour():
    output = "ok 1 - a\r\nnot ok 2 - a\r\n    --- SKIP: TestB (0s)\ntest c ... \x1b[32mok\x1b[0m"

    found = {name: case.status for name, case in read_report(output, b"").items()}

    assert found == {"a": "passed", "a (2)": "failed", "TestB": "skipped", "c": "passed"}


def test_a_report_counts_ahead_of_output_and_a_broken_one_gives_nothing():
    test = {"name": "a.js: adds", "status": "failed", "detail": "got 3", "file": "a.js"}
    report = json.dumps(test).encode()

    assert read_report("ok 1 b", report) == {"a.js: adds": Case("failed", "got 3", "a.js")}
    assert read_report("ok 1 b", report[:-1]) == read_report("ok 1 b", b"<a") == {}
