"""The real command line, which notes each whole run of the eval in the file $WHOLE_RUNS.

The eval's sandbox also gets $WEATHER, which stands for a change that no cache key can see.
"""

import os
from dataclasses import replace
from pathlib import Path

from tenet.judge.eval_runner import EvalRunner
from tests.support import cli


def main(*args):
    run = EvalRunner.run

    def noted(runner, view, alone=False):
        with Path(os.environ["WHOLE_RUNS"]).open("a") as log:
            print(view.tree, file=log)
        env = {"WEATHER": os.environ.get("WEATHER", "")}
        return run(replace(runner, eval=replace(runner.eval, env=env)), view, alone)

    EvalRunner.run = noted
    cli._main(*args)
