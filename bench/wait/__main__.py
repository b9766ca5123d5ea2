"""How long Tenet takes on a real project, in runs of that project's own test suite.

.venv/bin/python -m bench.wait PROJECT [STAGE ...] [--again]

After `tenet init`, each stage plays three rounds with a command as the coder, and delivers them.
The yardstick is the project's test guard, as it ran in the same sandboxes during this command.
"""

import argparse
import json
import shlex
import sys
import time
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench.projects import PROJECTS, prepare, run
from bench.projects import WORK as PROJECTS_WORK
from tenet.workspace.files import remove_tree
from tests.support.repo import by_round, toml

from .counted import cpu_seconds

ROOT, WORK = Path(__file__).parents[2], PROJECTS_WORK.with_name("wait")
TABLES = tomllib.loads(Path(__file__).with_name("samples.toml").read_text())
STAGES = ("init", "test-coverage", "code-quality", "build")
UNTESTED, UNBUILT = ("sample1", "sample2", "sample3"), ("feature1", "feature2", "feature3")


def with_inherited(table):
    return with_inherited(TABLES[table["like"]]) | table if "like" in table else table


SAMPLES = {name: with_inherited(table) for name, table in TABLES.items() if name != "python"}


@dataclass(frozen=True)
class Stage:
    name: str
    outcome: str
    wall: float
    cpu: float
    sandboxes: list[dict]


@dataclass(frozen=True)
class Trial:
    name: str

    @property
    def folder(self):
        return WORK / self.name

    def text(self, key, function=""):
        sample = SAMPLES[self.name]
        return sample[key].replace("NAME", function).replace("MODULE", sample.get("module", ""))

    def appends(self, key, function, file):
        return f"printf %s {shlex.quote(self.text(key, function))} >> {self.text(file)}"

    def prepare(self):
        for old in (self.folder, WORK / "homes" / self.name):
            remove_tree(old)
        prepare(self.name, self.folder, SAMPLES | PROJECTS)
        for name, text in SAMPLES[self.name].get("files", {}).items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        edits = [self.appends("function", function, "source") for function in UNTESTED]
        commit = ["git add -A", "git commit -qm 'Add samples'"]
        run(["sh", "-ec", "\n".join([*edits, *commit])], self.folder)

    def play(self, stage):
        log = WORK / f"{self.name}-{stage}.jsonl"
        log.write_text("")
        arguments = (
            ["init", "--yes"] if stage == "init" else ["run", self.write_agent(stage), "--rounds=3"]
        )
        command = [sys.executable, "-P", "-m", "bench.wait.counted", *arguments, "--json"]
        env = {"TENET_HOME": str(WORK / "homes" / self.name), "PYTHONPATH": str(ROOT)}
        began, cpu = time.monotonic(), cpu_seconds()
        said = run(command, self.folder, False, WAIT_LOG=str(log), **env)
        wall, cpu = time.monotonic() - began, cpu_seconds() - cpu
        log.with_suffix(".json").write_text(said)
        sandboxes = [json.loads(line) for line in log.read_text().splitlines()]
        return Stage(stage, outcome_of(json.loads(said or "{}")), wall, cpu, sandboxes)

    def write_agent(self, stage):
        file = self.folder / f".tenet/agents/{stage}.toml"
        run(["git", "branch", "-D", f"tenet/{stage}"], self.folder, check=False)
        if stage == "build":
            rounds = [self.appends("function", function, "source") for function in UNBUILT]
            file.write_text(self.build_agent())
        elif stage == "test-coverage":
            rounds = [self.appends("test", function, "tests") for function in UNTESTED]
        else:
            rounds = [f"sed -i '0,/counting/{{/counting/d}}' {self.text('source')}"] * 3
        text = file.read_text().partition("\n[coder]\n")[0]
        file.write_text(f"{text}\n{toml({'coder': {'command': by_round(*rounds)}})}")
        return stage

    def build_agent(self):
        groups = []
        for function in UNBUILT:
            source = f".tenet/checks/build/{function}.check"
            (self.folder / source).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / source).write_text(self.text("header") + self.text("test", function))
            groups += [{"name": function, "source": source, "file": self.text("check", function)}]
        tables = {
            "agent": {"scope": "build", "rounds": 3},
            "eval": {"builtin": "checks", "run": self.text("run")},
            "constraints": {"files_in_scope": [self.text("source")]},
        }
        return "\n".join([toml(tables), *(toml({"[eval.groups]": group}) for group in groups)])


def outcome_of(result):
    if "rounds" not in result:
        return "ready" if any(it["ready"] for it in result.get("projects", [])) else "NOT ready"
    kept = sum(round["verdict"] == "kept" for round in result["rounds"])
    return f"{kept} kept, {'delivered' if result['branch'] else 'NOT delivered'}"


def own_suite(stages):
    """The least of the guard's whole runs. Those with a few more tests are runs of a branch."""
    guards = [it for stage in stages for it in stage.sandboxes if it["purpose"] == "guard"]
    most = max((it["tests"] for it in guards), default=0)
    if not most:
        sys.exit(f"No guard reported a test. Tenet's reports are in {WORK}.")
    whole = [it for it in guards if it["tests"] >= most - len(UNTESTED)]
    return {key: min(it[key] for it in whole) for key in ("tests", "wall", "cpu")}


def show(stages):
    own = own_suite(stages)
    print(f"The suite: {own['tests']:.0f} tests, {own['wall']:.1f} s, {own['cpu']:.1f} s of CPU\n")
    print("| Stage | Outcome | Test executions | Wall time | CPU time |\n|---|---|--:|--:|--:|")
    for stage in stages:
        tests = sum(it["tests"] for it in stage.sandboxes) / own["tests"]
        ratios = (f"{x:.1f}" for x in (tests, stage.wall / own["wall"], stage.cpu / own["cpu"]))
        print("|", " | ".join([stage.name, stage.outcome, *ratios]), "|")
    for stage in stages:
        parts = defaultdict(list)
        for it in stage.sandboxes:
            parts[f"{it['step']}, {it['purpose']}"].append(it)
        print(f"\n{stage.name}:")
        for name, part in parts.items():
            tests, wall = (sum(it[key] for it in part) / own[key] for key in ("tests", "wall"))
            print(
                f"  {name:18} {len(part):3} sandboxes, {tests:4.1f} in tests, {wall:4.1f} in time"
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("project", choices=SAMPLES)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--again", action="store_true", help="keep the checkout and the caches")
    given = parser.parse_args()
    if set(given.stages) - set(STAGES):
        parser.error(f"the stages are {', '.join(STAGES)}")
    trial, wanted = Trial(given.project), given.stages or STAGES
    if not given.again:
        trial.prepare()
    names = [name for name in STAGES if name in wanted or (name == "init" and not given.again)]
    show([trial.play(name) for name in names])


if __name__ == "__main__":
    main()
