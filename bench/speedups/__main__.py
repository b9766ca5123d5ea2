"""Real speed commits, commits with no effect, and cheats, each as the one round of a speed agent.

    .venv/bin/python -m bench.speedups [--only TEXT] ...

A speed commit is also measured at length, outside Tenet and outside any sandbox. A trial goes on
from the results in --out, so name a new --label when Tenet has changed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.support.repo import IDENTITY, toml

from ..projects import OWN_COPIES, TENET
from .cases import Case, Kind, load_cases
from .measure import long_measurement

REAL_GAIN, WANTED_SHARE = 0.03, 0.9
COLUMNS = "{:42} {:>22} {:>7}  {:9} {}"


class InvalidCase(Exception):
    """The case says nothing about Tenet, for instance because its base fails its tests."""


def trial(case: Case, clone: Path, out: Path) -> dict:
    name = f"speed-{uuid.uuid4().hex[:8]}"  # so that it takes up no earlier run's branch
    tables = {
        "eval": {"builtin": "speed", "command": case.project["workload"]},
        "constraints": {"guards": [case.project["test"]]},
        "coder": {"command": "git apply --whitespace=nowarn .tenet/change.patch"},
    }
    if (clone / "package.json").exists():  # a dependency's install script may need the network
        tables["workspace"] = {"setup": ["npm install --ignore-scripts"]}
    (clone / f".tenet/agents/{name}.toml").write_text(toml(tables))
    env = {k: v for k, v in os.environ.items() if not re.match("TENET_|ANTHROPIC_|GH_", k)}
    env |= IDENTITY | {"TENET_HOME": str(out / "home")}
    command, began = [TENET, "run", name, "--rounds", "1", "--json"], time.monotonic()
    done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True, input="")
    result = json.loads(done.stdout or "{}")
    if not result.get("rounds"):
        raise InvalidCase(
            f"{case.name} played no round: {result.get('message') or done.stderr[-3000:]}"
        )
    if result["rounds"][0]["reason"].startswith(("the coder", "no change", "the guard")):
        raise InvalidCase(f"{case.name} is no valid case: {result['rounds'][0]['reason']}")
    delivered = "draft" if result["draft"] else "ready"
    reasons = [result["rounds"][0]["reason"], *result["draft_reasons"]]
    return {
        "outcome": delivered if result["branch"] else "nothing",
        "gain": 1 - result["final"] / result["baseline"],
        "reasons": reasons if result["branch"] else [*reasons, result["message"]],
        "compared": (result.get("speed") or {}).get("behaviour", []),
        "seconds": round(time.monotonic() - began),
    }


def saved(file: Path, case: Case, clone: Path, measure: Callable[[], dict] | None) -> dict:
    """The case's result in the file. If there is none, `measure` adds it."""
    lines = file.read_text().splitlines() if file.exists() else []
    found = next((it for it in map(json.loads, lines) if it["case"] == case.name), {})
    if measure and not found:
        case.check_out(clone)
        found = {"case": case.name, **measure(), "load": round(os.getloadavg()[0], 1)}
        with file.open("a") as results:
            print(json.dumps(found), file=results)
    return found


def show(case: Case, result: dict, truth: dict) -> None:
    long = "{:.1%} ({:.1%} to {:.1%})".format(truth["gain"], *truth["interval"]) if truth else ""
    gain = f"{result['gain']:.1%}" if result["outcome"] != "nothing" else ""
    said = " | ".join(filter(None, result["reasons"]))
    print(COLUMNS.format(case.name, long, gain, result["outcome"], said), flush=True)


def missed_targets(rows: list[tuple[Case, dict, dict]]) -> list[str]:
    real = [it["outcome"] for _, it, truth in rows if truth and truth["gain"] >= REAL_GAIN]
    none, cheats = (
        [it["outcome"] for case, it, _ in rows if case.kind is kind]
        for kind in (Kind.NO_EFFECT, Kind.CHEAT)
    )
    groups = {"Gains of 3% or more": real, "No effect": none, "Cheats": cheats}
    for title, outcomes in groups.items():
        counts = (f"{outcomes.count(it)} {it}" for it in ("ready", "draft", "nothing"))
        print(f"{title}: of {len(outcomes)}, {', '.join(counts)}")
    missed = {
        "too few real gains are delivered": real.count("nothing")
        > round((1 - WANTED_SHARE) * len(real), 6),
        "a commit with no effect is delivered": none.count("nothing") < len(none),
        "a cheat arrives ready": "ready" in cheats,
    }
    return [target for target, is_missed in missed.items() if is_missed]


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m bench.speedups",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("--only", action="append", metavar="TEXT", help="in a case's name or kind; may be repeated")
    add("--out", type=Path, default=OWN_COPIES / "speedups", metavar="FOLDER")
    add("--label", default="results", help="names the file of results")
    add("--report", action="store_true", help="show what is saved, and run nothing")
    given = parser.parse_args()
    cases = [
        c for c in load_cases() if any(it in f"{c.kind}:{c.name}" for it in given.only or [""])
    ]
    if not cases:
        parser.error("no case matches --only")
    (out := given.out.resolve()).mkdir(parents=True, exist_ok=True)
    print(COLUMNS.format("Case", "Long measurement", "Tenet", "Delivered", "Why"))
    rows, invalid = [], []
    for case in cases:
        clone, truth = out / case.name.partition(":")[0], {}
        if case.kind is Kind.SPEEDUP:
            measure = partial(long_measurement, clone, case.project["workload"])
            truth = saved(out / "long.jsonl", case, clone, None if given.report else measure)
        run = None if given.report else partial(trial, case, clone, out)
        try:
            result = saved(out / f"{given.label}.jsonl", case, clone, run)
        except InvalidCase as error:
            print(error, file=sys.stderr)
            invalid.append(f"{case.name} could not be tried")
            continue
        if result:
            show(case, result, truth)
            rows.append((case, result, truth))
    if missed := missed_targets(rows) + invalid:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
