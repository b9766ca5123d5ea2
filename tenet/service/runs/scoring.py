"""`/tenet score`: fetch a pull request's commit, and measure it with each agent of its base."""

from ...errors import ConfigError
from ...github import pulls
from ...github.markdown import render
from ...github.writes.replies import ReplyTarget
from ...publish.pull_request import Publication
from ...run.context import Progress
from ...run.score import Scoring
from ...stop import Stop
from ...workspace.git.commits import merge_base
from .progress import Reporter
from .queued import QueuedRun


def score(run: QueuedRun, reply_to: ReplyTarget, stop: Stop) -> Publication:
    served = run.served
    with stop.allowed():
        pull = pulls.pull(served.repo, run.request.steer.pull or 0)
        scoring = _prepare(run, pull, Reporter(served.service, run.log, None, stop))
        files = served.agent_files(scoring.evals)
        if not (names := [name for name in files.names if not served.preferences.is_off(name)]):
            raise ConfigError(f"{pull.base.ref} has no agent to measure with. Run `tenet init`.")
        scores = [scoring.score(files, name) for name in names]
    return Publication(reply_to.progress(render("score.md", it=scoring, scores=scores)))


def _prepare(run: QueuedRun, pull: pulls.Pull, reporter: Reporter) -> Scoring:
    served, mirror = run.served, run.served.mirror
    served.fetch(f"refs/pull/{pull.number}/head")  # into no ref
    evals, head = served.tip_of(pull.base.ref), mirror.resolve(run.request.steer.head)
    if not (evals and head and (base := merge_base(mirror, evals, head))):
        raise ConfigError("The pull request's commit or its base is gone. Ask again.")
    if base == head:
        raise ConfigError(f"{pull.base.ref} already has these commits, so there is no change.")
    return Scoring(
        mirror=mirror,
        host=served.service.host_for(served.row),
        lease=run.log.lease,
        evals=evals,
        base=base,
        head=head,
        fork=pull.from_fork,
        progress=lambda text: reporter(Progress(text)),
    )
