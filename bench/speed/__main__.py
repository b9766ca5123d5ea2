"""Measure what users wait for: `make bench ARGS="rounds webhook"`."""

import os
import random
import tempfile
from importlib import import_module
from pathlib import Path

import click

from tenet.workspace.files import remove_tree

from .figures import Trial

ROWS = ("cache", "night", "rounds", "label", "webhook", "history")
WORK = Path(__file__).parents[1] / ".work"


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
@click.option("--seed", type=int, help="For the inputs. A new one each time by default.")
@click.option("--scale", type=click.Choice([1, 10]), multiple=True, help="10 for tenfold inputs.")
def main(rows: tuple[str, ...], seed: int | None, scale: tuple[int, ...]) -> None:
    seed = random.randrange(10_000) if seed is None else seed
    print(f"Seed {seed}, {len(os.sched_getaffinity(0))} cores")
    WORK.mkdir(exist_ok=True)
    for row in rows or ROWS:
        module = import_module(f"{__package__}.{row}")
        print(f"\n{row} (load {os.getloadavg()[0]:.1f})", flush=True)
        for size in getattr(module, "SCALES", scale or (1,)):
            # Not in /tmp, which may be memory, where an fsync costs nothing.
            folder = Path(tempfile.mkdtemp(dir=WORK, prefix="speed-"))
            try:
                for figure in module.measure(Trial(folder, seed, size)):
                    print(f"  {figure}", flush=True)
            finally:
                remove_tree(folder)


if __name__ == "__main__":
    main()
