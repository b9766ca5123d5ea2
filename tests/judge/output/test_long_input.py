"""Code under test writes what these parsers read, so a long line must not hold up a worker."""

import time
from types import SimpleNamespace

import pytest

from tenet.judge.output.forgery import forgery
from tenet.judge.output.scores import EvalOutput, read_score
from tenet.judge.rules import SECRET
from tenet.languages.reports import read_report
from tenet.records import Reading
from tenet.run.build.outcomes import failures, names_in

SIZE = 200_000  # at quadratic cost, minutes
PIECES = [
    "\n",
    " ",
    "[",
    "1",
    "on",
    "print",
    "ok '",
    " ... ",
    "METRIC ",
    "[eval] 1/2 ",
    "a (b) ... \n",
]


@pytest.mark.parametrize("piece", PIECES, ids=repr)
def test_repetitive_input_takes_linear_time(piece):
    text, began = piece * (SIZE // len(piece)), time.process_time()
    output = f"t (m.C) ... {text}x\nnot ok 1 {text}x\n{text}x"

    read_score(EvalOutput(f'METRIC a={text}x\n{text}x\n{{"score": 1}}', text), "score")
    failures(["a"], read_report(output, b""), output)
    names_in("a.test.js", text)
    SECRET.search(text)
    for key in ("score", ""):
        before, after = (Reading(score=1, score_key=key, score_lines=n) for n in (2, 3))
        forgery(before, after, SimpleNamespace(added={"a.py": text}))

    assert time.process_time() - began < 5
