from types import SimpleNamespace

import pytest

from tenet.judge.output.forgery import forgery
from tenet.judge.output.scores import EvalOutput, read_score

LINE, PROGRESS = '{"score": 1}\n', "METRIC score=9\nMETRIC score=1\n"


def forged(before, after, code=""):
    readings = (read_score(EvalOutput(stdout), "score") for stdout in (before, after))
    return bool(forgery(*readings, SimpleNamespace(added={"a.py": code})))


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (LINE, '{\n"score": 9, "x": [' + LINE + "]\n}", ""),
        (LINE, '{"score": 9, "x": {"score": 1}}', ""),
        (LINE * 2, LINE + '{\n"score": 9, "x":' + LINE + "}", ""),
        ('{"score": 1, "x": []}', '{"score": 9, "x": {"score": 1, "x": []}}', ""),
        ('{"score": 1, "x": ""}', '{"score": 1, "x": "", "sc\\u006fre": 9, "x": ""}', ""),
        ("METRIC score=1", "METRIC score=1 score=9", ""),
        ("METRIC score=1", '{"score": 9, "x": "METRIC score=1"}', ""),
        ("METRIC score=1", "METRIC score=9\n\x1b[METRIC score=1", ""),
        (PROGRESS, "METRIC score=9\nxMETRIC score=1\n", ""),
        ("1\n", "91\n", "print(chr(57), end='')"),
        ("5\n", "-7\n", "process.stdout.write('-')"),
        ("1\n", "x2\n99\n", "print('x', end='')\natexit.register(print, 99)"),
    ],
)
def test_output_around_the_evals_line(before, after, code):
    assert forged(before, after, code)


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ('{"score": 0, "won": []}', '{"score": 1, "won": [{"score": 1}]}', ""),
        ('{"score": 0, "failed": ["a"]}', '{"score": 1}', ""),
        (LINE, 'loading score=3\n{"score": 2}\n', "print('loading score=3')"),
        (PROGRESS, PROGRESS + "METRIC score=10\n", ""),
        ("1\n", "step 1\n91\n", "print('step', 1)"),
        ("40\n", "25\n", "sys.stdout.write(text)"),
    ],
)
def test_honest_changes_of_output(before, after, code):
    assert not forged(before, after, code)
