"""The real command line, except that it measures each tree once.

The judge repeats an eval some twenty times in a run to learn its noise. tests/judge covers that.
"""

from tenet.judge.eval_runner import Meter
from tests.support import cli


def main(*args):
    read = Meter.read
    Meter.read = lambda meter, view: meter._latest.get(view.tree) or read(meter, view)
    cli._main(*args)
