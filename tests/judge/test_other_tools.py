"""Evals that were written for other tools."""

from types import SimpleNamespace

import pytest

from tenet.config.load import misplaced_agent_files
from tenet.judge.output.forgery import forgery
from tenet.judge.output.scores import EvalOutput, NoScore, read_score

LOG = "step 10 | loss 2.5\r\n Val_Loss:   0.8125\r\nseconds: 12.5\r\n"
POOL = """
import multiprocessing, types
def double(n):
    return 2 * n
def evaluate(path):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        total = sum(pool.map_async(double, [1, 2]).get(60))
    return types.SimpleNamespace(metrics={"runs": 2, "score": total}, artifacts=object())
"""


@pytest.mark.parametrize(
    ("output", "metric", "score"),
    [
        (EvalOutput(LOG), "val_loss", 0.8125),
        (EvalOutput("mean time: 12 ms\ndone"), "mean time", 12),
        (EvalOutput(f"{LOG}7\n"), "val_loss", 7),
        (EvalOutput(f'{{"score": 3}}\n{LOG}'), "val_loss", 3),
        (EvalOutput("", value='{"metrics": {"a": 1, "b": 2}, "artifacts": {}}'), "b", 2),
    ],
)
def test_forms_of_a_score(output, metric, score):
    assert read_score(output, metric).score == score


@pytest.mark.parametrize("extra", ["val_loss: 0", "METRIC val_loss=0", '{"val_loss": 0}', "0"])
def test_no_other_form_can_override_a_labelled_score(extra):
    before, after = (read_score(EvalOutput(text), "val_loss") for text in (LOG, LOG + extra))
    assert forgery(before, after, SimpleNamespace(added={}))
    assert not forgery(before, before, SimpleNamespace(added={}))


def test_no_score_shows_the_accepted_forms():
    with pytest.raises(NoScore, match="`METRIC accuracy=1`, `accuracy: 1` or a number"):
        read_score(EvalOutput(LOG), "accuracy")


def test_a_process_pool_a_result_object_and_data_in_scope(counter):
    tables = {"script": "eval/my-score.py", "data": "src/value.txt"}
    ran = (
        counter.commit({"eval/my-score.py": POOL}).agent("true", eval=tables).tenet("check", "bump")
    )
    assert "= 6" in ran.text and "[eval] data names src/value.txt, which is in scope" in ran.text


def test_misnamed_agent_files_are_named(tmp_path):
    wrong = [".jfl/agents", ".tenet/agents/a.TOML", ".tenet/agents/b.toml.txt", ".tenet/c.toml"]
    for name in [*wrong, ".tenet/config.toml", ".tenet/agents/d.toml", ".tenet/agents/README.md"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [warning.split()[0] for warning in misplaced_agent_files(tmp_path)] == wrong
