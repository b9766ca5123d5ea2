"""`tenet init --yes` on real projects: do as many tests pass as with the project's own command?

.venv/bin/python -m bench.projects [--with-model] [--baselines] [NAME ...]
.venv/bin/python -m bench.projects --prepare FOLDER NAME
"""

import argparse
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tenet.workspace.files import remove_tree

from . import PROJECTS, TENET, WORK, baselines, prepare, run

NEEDED, NEEDED_WITH_MODEL = 0.8, 0.9


@dataclass(frozen=True)
class Trial:
    right: bool
    ready_while_wrong: bool


def init(name, with_model):
    """What `tenet init` reports on a new checkout, with nothing cached, and how long it took."""
    folder, home = WORK / name, WORK / "homes" / name
    remove_tree(folder)
    remove_tree(home)
    prepare(name, folder)
    command = [TENET, "init", "--yes", "--json", *["--with-model"] * with_model]
    began = time.monotonic()
    said = run(command, folder, check=False, TENET_HOME=str(home))
    seconds = time.monotonic() - began
    (WORK / f"{name}.json").write_text(said)
    if changed := run(["git", "status", "--porcelain", "--", ".", ":!.tenet"], folder):
        sys.exit(f"tenet init changed the checkout of {name}:\n{changed}")
    return json.loads(said or "{}"), seconds


def trial(name, with_model, with_baselines):
    report, seconds = init(name, with_model)
    folders, own = report.get("projects", []), PROJECTS[name]["passing"]
    passing = sum(it["passing"] for it in folders)
    ready, right = any(it["ready"] for it in folders), passing == own
    cells = [name, passing, own, "yes" if ready else "no", f"{seconds:.0f} s"]
    result = Trial(right, ready and not right)
    if with_baselines and "coverage" in PROJECTS[name]:
        figures, equal = baselines.compare(name, report.get("agents", []))
        cells, result = cells + figures, Trial(right and equal, result.ready_while_wrong)
    print("|", " | ".join(map(str, ["yes" if result.right else "NO", *cells])), "|", flush=True)
    return result


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROJECTS))
    parser.add_argument("--with-model", action="store_true", help="pass it on to tenet init")
    parser.add_argument(
        "--baselines", action="store_true", help="compare coverage and findings too"
    )
    parser.add_argument("--prepare", type=Path, metavar="FOLDER", help="only check one project out")
    given = parser.parse_args()
    if set(given.names) - PROJECTS.keys() or (given.prepare and len(given.names) != 1):
        parser.error(f"name {'one' if given.prepare else 'any'} of {', '.join(PROJECTS)}")
    return given


def main():
    if (given := arguments()).prepare:
        print(f"cd {prepare(given.names[0], given.prepare.resolve())} && tenet init --yes")
        return
    headings = ["Right", "Project", "Passing", "Own command", "Called ready", "init"]
    headings += ["Coverage", "Own tools", "Findings", "Own tools"] * given.baselines
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    trials = [trial(name, given.with_model, given.baselines) for name in given.names or PROJECTS]
    right, misled = sum(it.right for it in trials), sum(it.ready_while_wrong for it in trials)
    print(f"{right} of {len(trials)} right, {misled} called ready while wrong. Reports: {WORK}")
    needed = NEEDED_WITH_MODEL if given.with_model else NEEDED
    sys.exit(bool(misled) or right < needed * len(trials))


if __name__ == "__main__":
    main()
