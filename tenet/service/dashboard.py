"""The dashboard issue: what needs a person, the boxes that start work, and the last night."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..config.load import AGENTS, is_config
from ..github import issues
from ..github.client import ignore_refusal
from ..github.markdown import code, render
from ..github.writes.dashboard import KEY, Dashboard
from ..night.report import NightReport, last_nights, scorecard
from ..publish.scorecard import outcome
from ..records import Record
from ..store import preferences
from ..store.queue import outbox
from ..store.tables import OutboxRow, StateRow
from .attention import Attention, HeldGain, StuckBuild, needs_attention, note_issue
from .repos.served import ServedRepo

FACTS = "dashboard/facts"
BOX = re.compile(r"(?m)^ *- \[([ xX])\] (.*\S)")
Subject = str | HeldGain | StuckBuild  # what a box is about: a string is an agent's name


class RepositoryFacts(Record):
    """What the dashboard shows that no other table has."""

    agents: tuple[str, ...] = ()
    runs_url: str = ""  # empty where the pages have no public address


@dataclass(frozen=True)
class EndedNight:
    report: NightReport
    began: datetime
    problem: str


def box_label(subject: Subject) -> str:
    """A box is known by the words that people see, so a tick can't mean anything else."""
    match subject:
        case HeldGain():
            return f"Open the pull request of {code(subject.offer.agent)} now"
        case StuckBuild():
            return f"Build issue {subject.issue} again"
    return f"Run {code(subject)} now"


def boxes(session: Session, repository_id: int) -> dict[str, Subject]:
    """The boxes that Tenet wrote last and that still apply, by their labels."""
    row = outbox.find(session, repository_id, KEY)
    written = {label for _, label in BOX.findall(row.payload["body"] if row else "")}
    found = needs_attention(session, repository_id)
    subjects: list[Subject] = [*found.gains, *found.builds, *_facts(session, repository_id).agents]
    return {label: each for each in subjects if (label := box_label(each)) in written}


def newly_ticked(before: str, after: str) -> list[str]:
    """The labels of the boxes that were empty before an edit, and are ticked after it."""
    was = {label: mark for mark, label in BOX.findall(before)}
    now = {label: mark for mark, label in BOX.findall(after)}
    return [label for label, mark in now.items() if mark != " " and was.get(label) == " "]


def issue_number(session: Session, repository_id: int) -> int | None:
    row = outbox.find(session, repository_id, KEY)
    return row.remote_id if row else None


def update(session: Session, repository_id: int) -> None:
    """Queue an edit if the text has changed. Call it after whatever may change the text.

    While other writes are unsent it does nothing. Their sender calls it when it is done, so a
    burst of changes costs one edit.
    """
    unsent = select(OutboxRow.id).filter_by(repository_id=repository_id).where(OutboxRow.is_open())
    if not session.scalar(unsent.where(OutboxRow.key != KEY).limit(1)):
        _queue_if_changed(session, repository_id)


def clear_boxes(session: Session, repository_id: int, shown: str) -> None:
    """Write the text again, even if it is unchanged, since GitHub shows a person's edit of it."""
    _queue_if_changed(session, repository_id)
    outbox.resend_if_different(session, repository_id, Dashboard(body=shown))


def note_agents(served: ServedRepo, names: Iterable[str]) -> None:
    """Record the agents of the default branch, which get a box each."""
    runs_url = served.service.run_url(served.row, 0).removesuffix("/0")
    facts = RepositoryFacts(agents=tuple(sorted(names)), runs_url=runs_url)
    with served.store.write() as session:
        StateRow.put(session, served.id, FACTS, facts.model_dump(mode="json"))


def reconcile(served: ServedRepo) -> None:
    """Catch up with new agent files, and with issues whose closing no webhook reported."""
    found = served.query(needs_attention)
    if not (found.has_work or served.query(issue_number)):
        return
    closed = [build.issue for build in found.builds if not _is_open(served, build.issue)]
    files = [file.path for file in served.repo.folder(AGENTS) if is_config(file.path)]
    note_agents(served, (PurePosixPath(path).stem for path in files))
    with served.store.write() as session:
        for number in closed:
            note_issue(session, served.id, number, is_open=False)
        update(session, served.id)


def _is_open(served: ServedRepo, number: int) -> bool:
    with ignore_refusal(404, 410):  # it was deleted
        return issues.issue(served.repo, number).is_open
    return False


def _queue_if_changed(session: Session, repository_id: int) -> None:
    row = outbox.find(session, repository_id, KEY)
    attention, night = needs_attention(session, repository_id), _last_night(session, repository_id)
    # No issue is opened only to say that there is nothing, or to repeat that a run failed.
    if row or attention.has_work or night:
        body = _body(session, repository_id, attention, night)
        # `put` would repeat a refused write, as where issues are turned off, without end.
        if row is None or row.payload["body"] != body:
            outbox.put(session, repository_id, [Dashboard(body=body)])


def _body(
    session: Session, repository_id: int, attention: Attention, night: EndedNight | None
) -> str:
    return render(
        "dashboard.md",
        attention=attention,
        facts=_facts(session, repository_id),
        outcome=outcome,
        most_open=preferences.of_repository(session, repository_id).max_open_pulls,
        box=box_label,
        last=night,
        card=scorecard(session, repository_id),
    )


def _facts(session: Session, repository_id: int) -> RepositoryFacts:
    return RepositoryFacts.model_validate(StateRow.get(session, repository_id, FACTS) or {})


def _last_night(session: Session, repository_id: int) -> EndedNight | None:
    if (last := last_nights(session, [repository_id], ended=True).get(repository_id)) is None:
        return None
    began = datetime.fromtimestamp(last.began, UTC)
    return EndedNight(NightReport.of(session, last.night), began, last.problem)
