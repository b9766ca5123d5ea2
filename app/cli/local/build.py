"""What `tenet build` and the supervisor keep in the checkout. All of it is under `.tenet/`."""

import codecs
import json
import logging
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tenet.config.load import AGENTS, AgentFiles
from tenet.errors import ConfigError
from tenet.html_comments import visible
from tenet.records import Request, Round
from tenet.run.build.groups import SOURCES, encoded
from tenet.run.spec.planner import LONGEST_SPEC, slug

LEARNINGS = ".tenet/build-learnings.jsonl"
log = logging.getLogger(__name__)


def read_spec(path: Path) -> Request:
    """The agent is named after the file."""
    try:
        with path.open("rb") as file:
            content = file.read(4 * LONGEST_SPEC + 1)
        if len(content) > 4 * LONGEST_SPEC:
            raise ConfigError(f"{path} is over the limit of {LONGEST_SPEC} characters. Split it.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise ConfigError(f"{path} is not plain text: it has a NUL byte. Save it as UTF-8.")
    text = visible(text)
    if not text:
        raise ConfigError(f"{path} is empty. Say in it what to build.")
    return Request(agent=slug(path.stem) or "spec", task=text, from_spec=True)


def has_checks(files: AgentFiles, request: Request) -> bool:
    """Whether this very spec has its agent already, whose checks a person may have edited."""
    if request.agent not in map(str.lower, files.names):
        return False
    agent = files.load(request.agent).agent
    if agent.eval.builtin != "checks":
        raise ConfigError(f"{agent.file} is another agent. Rename it, or the spec's file.")
    return agent.task.description == request.spec


def save_checks(root: Path, name: str, files: dict[str, str]) -> None:
    """The checks of an earlier spec are moved aside, since a person may have edited them."""
    try:
        (sources := root / SOURCES).mkdir(parents=True, exist_ok=True)
        if earlier := [p for p in (root / AGENTS / f"{name}.toml", sources / name) if p.exists()]:
            aside = Path(tempfile.mkdtemp(prefix=f"{name}.earlier-", dir=sources))
            for path in earlier:
                path.rename(aside / path.name)
        for file, text in files.items():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_bytes(encoded(text))
    except OSError as error:
        raise ConfigError(f"The checks can't be saved: {error}. Fix that and run again.") from None


def record_learnings(root: Path, agent: str, round: Round) -> None:
    """Append the supervisor's findings to the file where TENET keeps them."""
    facts = {
        "ts": datetime.now(UTC).isoformat(timespec="seconds"),
        "agent": agent,
        "round": round.number,
        "score": round.after if round.commit else round.before,
        "failed_checks": round.failing,
    }
    lines = [json.dumps(facts | {"pattern": f.pattern, "hint": f.text}) for f in round.findings]
    try:
        with (root / LEARNINGS).open("a") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:  # SQL has them, and the run must go on
        log.warning("%s was not written: %s", LEARNINGS, error)
