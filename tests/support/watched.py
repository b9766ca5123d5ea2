"""The real command line, which notes each whole run of an eval or a guard in the file $WHOLE_RUNS.

Every suite counts as slow. The eval also gets $WEATHER: a change that no cache key can see.
"""

import os
from dataclasses import replace
from pathlib import Path

from tenet.judge import eval_runner
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.guards import Guard
from tenet.run.recipe import search

from . import cli


def note(line):
    with Path(os.environ["WHOLE_RUNS"]).open("a") as log:
        print(line, file=log)


def main(*args):
    run_eval, run_guard = EvalRunner.run, Guard.run

    def noted_eval(runner, view, alone=False):
        note("eval")
        env = {"WEATHER": os.environ.get("WEATHER", "")}
        return run_eval(replace(runner, eval=replace(runner.eval, env=env)), view, alone)

    def noted_guard(guard, view, installed_for, stepwise=False, env=None):
        if not env:
            note(guard.command)
        return run_guard(guard, view, installed_for, stepwise, env)

    EvalRunner.run, Guard.run = noted_eval, noted_guard
    eval_runner.SLOW_SECONDS = search.SLOW_SECONDS = 0.001
    cli._main(*args)
