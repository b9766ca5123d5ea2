"""The built-in agents' baselines, against the figures of a project's own tools.

The commands in projects.toml run outside any sandbox.
"""

import hashlib
import json
import os
import shutil

from . import COUNTS, OWN_COPIES, PROJECTS, prepare, run

TOLERANCE = 0.01  # points of coverage; findings must be equal


def by_hand(name):
    """Coverage and findings from the project's own tools, each kept until its command changes."""
    project = PROJECTS[name]
    folder = OWN_COPIES / f"{name}-{digest(project['commit'], project['coverage'])}"
    path = f"{folder}/.venv/bin:{folder}/node_modules/.bin:{os.environ['PATH']}"
    env = {"PATH": path, "VIRTUAL_ENV": f"{folder}/.venv", "SOURCE": project["source"]}

    def kept(command, check):
        if not (file := folder / f".git/said-{digest(command, project['source'])}").exists():
            if check:
                shutil.rmtree(folder, ignore_errors=True)
                prepare(name, folder)
            file.write_text(run(["bash", "-ec", command], folder, check, **env))
        return file.read_text()

    kept(project["coverage"], check=True)
    counts = COUNTS[project["language"]] | project.get("counts", {})
    found = {kind: int(kept(command, check=False)) for kind, command in counts.items()}
    return {"coverage": percent(folder), "findings": found}


def digest(*texts):
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]


def percent(folder):
    if (report := folder / "coverage.json").exists():
        return json.loads(report.read_text())["totals"]["percent_covered"]
    totals = [
        json.loads(p.read_text())["total"] for p in folder.glob("out/*/coverage-summary.json")
    ]
    parts = [total[kind] for total in totals for kind in ("lines", "branches")]
    return 100 * sum(part["covered"] for part in parts) / sum(part["total"] for part in parts)


def compare(name, agents):
    """Cells for the table, and whether both baselines are right. `agents` is from `tenet init`."""
    scores, own = {it["builtin"]: it["score"] for it in agents}, by_hand(name)
    coverage, quality = scores.get("test-coverage"), scores.get("code-quality")
    # The score is 100 * 50 / (50 + sqrt(findings)).
    findings = quality and round((5000 / quality - 50) ** 2)
    close = coverage is not None and abs(coverage - own["coverage"]) <= TOLERANCE
    shown, total = "none" if coverage is None else f"{coverage:.2f}", sum(own["findings"].values())
    return [shown, f"{own['coverage']:.2f}", findings, total], close and findings == total
