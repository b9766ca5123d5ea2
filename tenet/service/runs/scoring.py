"""`/tenet score`: fetch a pull request's commit, and measure it with each agent of its base."""

from collections.abc import Callable

from ...errors import ConfigError
from ...github import pulls
from ...github.markdown import render
from ...github.writes.asker import Asker
from ...github.writes.base import Write
from ...steer.action import Steer
from ...steer.score import Scoring
from ...store.leases import Lease
from ..repos.served import Site


def score(
    site: Site, lease: Lease, steer: Steer, asker: Asker, progress: Callable[[str], None]
) -> list[Write]:
    mirror, pull = site.mirror, pulls.pull(site.repo, steer.pull or 0)
    mirror.fetch(site.origin.remote("read"), f"refs/pull/{pull.number}/head")  # into no ref
    evals, head = site.tip_of(pull.base.ref), mirror.resolve(steer.head)
    if not (evals and head and (base := mirror.git("merge-base", evals, head, ok=(0, 1)))):
        raise ConfigError("The pull request's commit or its base is gone. Ask again.")
    if base == head:
        raise ConfigError(f"{pull.base.ref} already has these commits, so there is no change.")
    files = mirror.agent_files(evals, site.repository.name)
    if not (names := [name for name in files.names if not site.chosen.is_off(name)]):
        raise ConfigError(f"{pull.base.ref} has no agent to measure with. Run `tenet init`.")
    host = site.service.host_for(site.repository)
    scoring = Scoring(mirror, host, lease, evals, base, head, pull.from_fork, progress)
    scores = [scoring.score(files, name) for name in names]
    return asker.progress(render("score.md", it=scoring, scores=scores))
