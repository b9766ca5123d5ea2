"""Real commits as a build's round: how many Tenet keeps, and whether it delivers a faulty twin.

    .venv/bin/python -m bench.replay [--only PROJECT[:COMMIT]] ...

replay.toml has the projects and the rule that selects their commits. Changes under .github/ are
left out, since Tenet never edits workflows. A commit counts as kept if its round is kept and its
branch delivered. Its twin has one fault in the changed source lines, or in the nearest code if
those hold none: the first of three that the project's tests catch.

The projects' installs and tests run outside any sandbox, once: bench/.work/replay/truth keeps what
they said. A replay goes on from the results in --out, so name a new folder when Tenet has changed.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from ..projects import TENET
from .history import WORK, Clone, Project, load_projects
from .report import Case, missed_targets, show
from .trial import Kind, Outcome, Trial
from .truth import Truth, selected


@dataclass(frozen=True)
class Replay:
    tenet: Path
    out: Path
    mirrors: Path | None
    twins: bool
    only: list[str]

    def cases(self, project: Project) -> list[Case]:
        clone = Clone.of(project, self.out / "checkouts" / project.name, self.mirrors)
        trials = (Trial(project, clone, t, self.tenet, self.out) for t in self._truths(project))
        return [self._case(trial) for trial in trials]

    def _truths(self, project: Project) -> Iterator[Truth]:
        named = [each.partition(":") for each in self.only or [project.name]]
        prefixes = tuple(prefix for name, _, prefix in named if name == project.name)
        found = (t for t in selected(project, self.mirrors) if t.commit.startswith(prefixes))
        return islice(found, len(prefixes)) if all(prefixes) else found

    def _case(self, trial: Trial) -> Case:
        file = self.out / f"{trial.project.name}.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        saved = [Outcome(**json.loads(line)) for line in lines]
        done = {each.kind: each for each in saved if each.commit == trial.truth.commit}
        kinds = list(Kind) if self.twins and trial.truth.twin_fails else [Kind.COMMIT]
        if missing := [kind for kind in kinds if kind not in done]:
            trial.prepare()
        for kind in missing:
            done[kind] = outcome = trial.run(kind)
            with file.open("a") as results:
                print(json.dumps(asdict(outcome)), file=results)
            print(f"{outcome.project}:{outcome.commit[:8]}", kind, outcome.verdict, file=sys.stderr)
        return Case(trial.truth, done[Kind.COMMIT], done[Kind.TWIN] if Kind.TWIN in kinds else None)


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m bench.replay", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--tenet", default=str(TENET), metavar="PATH", help="the program to try")
    add("--only", action="append", default=[], metavar="PROJECT[:COMMIT]", help="may be repeated")
    add("--out", type=Path, default=WORK / "results", metavar="FOLDER", help="for results and logs")
    add("--mirrors", type=Path, metavar="FOLDER", help="clone FOLDER/OWNER+NAME/repo, not GitHub")
    add("--jobs", type=int, default=1, help="projects at a time")
    add("--no-twins", action="store_true", help="replay only the commits")
    return parser


def main() -> None:
    parser, projects = create_parser(), load_projects()
    given = parser.parse_args()
    names = dict.fromkeys(each.partition(":")[0] for each in given.only) or projects
    if unknown := names.keys() - projects.keys():
        parser.error(f"no project {', '.join(unknown)}; there are {', '.join(projects)}")
    if not (program := shutil.which(given.tenet)):
        parser.error(f"--tenet: {given.tenet} is no program")
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    tenet, out = Path(program).absolute(), given.out.resolve()
    replay = Replay(tenet, out, given.mirrors, not given.no_twins, given.only)
    with ProcessPoolExecutor(given.jobs) as pool:
        found = pool.map(replay.cases, [projects[name] for name in names])
        cases = [case for of_project in found for case in of_project]
    if not cases:
        parser.error("no selected commit matches --only")
    show(cases)
    if missed := missed_targets(cases):
        sys.exit(f"Missed: {'; '.join(missed)}. The logs are in {out / 'logs'}.")


if __name__ == "__main__":
    main()
