"""One `tenet build` on an issue, with the model's replies coming through a relay."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.repo import IDENTITY

from ..projects import run
from . import ClosedIssue

PATIENT_TENET = Path(__file__).with_name("patient_tenet.py")


def attempt(issue: ClosedIssue, relay_tool: Path, relay: Path) -> int:
    """Returns Tenet's exit status. RELAY/finished tells those who reply that they can stop."""
    relay.mkdir(parents=True, exist_ok=True)
    try:
        spec = write_spec(issue)
        checkout = check_out_base(issue, issue.run_folder / "checkout")
        with serving(relay_tool, relay) as url:
            status = build(spec, checkout, url)
        save_changes(issue, checkout)
        return status
    finally:
        (relay / "finished").touch()


def write_spec(issue: ClosedIssue) -> Path:
    text = f"{issue.text().rstrip()}\n\n(This is issue #{issue.number}.)\n"
    issue.run_folder.mkdir(parents=True)
    (spec := issue.run_folder / f"issue-{issue.number}.md").write_text(text)
    return spec


def check_out_base(issue: ClosedIssue, checkout: Path) -> Path:
    """A fetch, unlike a clone, copies only the objects and tags that the base can reach."""
    checkout.mkdir()
    run(["git", "init", "-qb", "main"], checkout)
    options = ["-q", "--update-head-ok", "--no-write-fetch-head"]
    run(["git", "fetch", *options, issue.upstream(), f"{issue.base()}:refs/heads/main"], checkout)
    run(["git", "reset", "-q", "--hard"], checkout)
    return checkout


@contextmanager
def serving(relay_tool: Path, relay: Path) -> Iterator[str]:
    command = [sys.executable, str(relay_tool), "serve", str(relay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announced = server.stdout.readline() if server.stdout else ""
            if not (url := announced.strip().partition("ANTHROPIC_BASE_URL=")[2]):
                sys.exit(f"{relay_tool} did not print the address that it serves.")
            yield url
        finally:
            server.terminate()


def build(spec: Path, checkout: Path, url: str) -> int:
    folder = checkout.parent
    (folder / "tmp").mkdir()
    model = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "relay"}
    own = {"TENET_HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TENET_BENCH_")}
    with (folder / "result.json").open("w") as result, (folder / "log.txt").open("w") as log:
        return subprocess.call(
            [sys.executable, "-P", PATIENT_TENET, "build", spec, "--json"],
            cwd=checkout,
            env=inherited | IDENTITY | model | own,
            stdin=subprocess.DEVNULL,
            stdout=result,
            stderr=log,
        )


def delivered_commit(issue: ClosedIssue) -> str | None:
    """The tip of the branch that the run left, if it left one."""
    listing = ["git", "for-each-ref", "--format=%(objectname)", "refs/heads/tenet/"]
    return run(listing, issue.run_folder / "checkout").strip() or None


def save_changes(issue: ClosedIssue, checkout: Path) -> None:
    if not (tip := delivered_commit(issue)):
        return
    folder = issue.run_folder
    (folder / "commits.txt").write_text(run(["git", "log", "--stat", f"main..{tip}"], checkout))
    (folder / "change.diff").write_text(run(["git", "diff", "main", tip], checkout))
    result = json.loads((folder / "result.json").read_text() or "{}")
    parts = (result.get(key) or "" for key in ("title", "body", "scorecard"))
    (folder / "pull-request.md").write_text("\n\n---\n\n".join(parts))
