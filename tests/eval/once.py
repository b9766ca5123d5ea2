"""The real command line, except that it measures each tree once.

The judge repeats an eval some twenty times in a run to learn its noise. test_repeats.py does so.
"""

from tenet.judge.eval_runner import EvalRunner
from tests.support import cli


def main(*args):
    read = EvalRunner.read
    EvalRunner.read = lambda eval_runner, view: (
        eval_runner._latest.get(view.tree) or read(eval_runner, view)
    )
    cli._main(*args)
