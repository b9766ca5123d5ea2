"""The repository's own checks on a commit, and what a failed one has to say."""

import re
import time
from dataclasses import dataclass
from itertools import islice

from ..text import plain
from .client import Repo, ignore_refusal

FAILED = ("failure", "timed_out", "error")  # a check that was cancelled has found nothing
PENDING = (None, "pending")
MOST_ANNOTATIONS = 20
TAIL_BYTES, MOST_LOG_BYTES, LOG_SECONDS = 256_000, 100_000_000, 20
TIMESTAMP = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ")
UP_TO_LAST_ERROR = re.compile(r"(?s).*##\[error\][^\n]*")


@dataclass(frozen=True)
class CommitCheck:
    """A check run or a commit status."""

    name: str
    outcome: str | None  # GitHub's conclusion or state
    summary: str = ""
    run_id: int | None = None  # None for a status
    is_actions_job: bool = False  # then `run_id` is also the id of the job

    @property
    def failed(self) -> bool:
        return self.outcome in FAILED

    @property
    def pending(self) -> bool:
        return self.outcome in PENDING


def checks_of(repo: Repo, commit: str, own_app: int) -> list[CommitCheck]:
    """The latest result of each check, except Tenet's own."""
    path, found = f"{repo.path}/commits/{commit}", []
    for run in repo.api.pages(f"{path}/check-runs", "check_runs"):
        if (app := run["app"] or {}).get("id") != own_app:
            said = "\n".join(run["output"].get(key) or "" for key in ("title", "summary", "text"))
            is_job = app.get("slug") == "github-actions"
            found.append(CommitCheck(run["name"], run["conclusion"], said, run["id"], is_job))
    # PyGithub's `get_combined_status` reads only the first page.
    for status in repo.api.pages(f"{path}/status", "statuses"):
        found.append(CommitCheck(status["context"], status["state"], status["description"] or ""))
    return found


def annotations(repo: Repo, check: CommitCheck) -> list[str]:
    """Each with its place, failures first. They are whole, so that they can be redacted."""
    if check.run_id is None:
        return []
    listed = islice(repo.api.pages(f"{repo.path}/check-runs/{check.run_id}/annotations"), 100)
    ranked = sorted(listed, key=lambda each: each["annotation_level"] != "failure")
    return [
        f"{each['path']}:{each['start_line']}: {each['message'] or ''}"
        for each in ranked[:MOST_ANNOTATIONS]
    ]


def log_end(repo: Repo, check: CommitCheck) -> str:
    """The end of a job's log, without the clean-up after its last error. Needs `actions: read`."""
    with ignore_refusal(403, 404, 410):  # it has expired, or was deleted
        path = f"{repo.path}/actions/jobs/{check.run_id}/logs"
        address = repo.api.requestJsonAndCheck("GET", path)[0].get("location", "")
        if address.startswith(("https://", repo.api.base_url.partition("//")[0])):
            text = TIMESTAMP.sub("", plain(_tail(address).decode(errors="replace")))
            return found[0] if (found := UP_TO_LAST_ERROR.match(text)) else text
    return ""


def _tail(address: str) -> bytes:
    """Empty if the end can't be had. The address is signed, and must not get the token."""
    import httpx2

    tail, size, deadline = b"", 0, time.monotonic() + LOG_SECONDS
    try:
        with httpx2.stream("GET", address, timeout=LOG_SECONDS, follow_redirects=False) as answer:
            for chunk in answer.raise_for_status().iter_bytes():
                tail, size = (tail + chunk)[-TAIL_BYTES:], size + len(chunk)
                if size > MOST_LOG_BYTES or time.monotonic() > deadline:
                    return b""
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return b""
    # A line that was cut might hold half of a secret, which redaction would not find.
    return tail if size <= TAIL_BYTES else tail.partition(b"\n")[2]
