"""What the model sees to answer a question: the diff, the rounds and the code, but no holdout."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ...config.models import Agent
from ...errors import ConfigError
from ...github import issues
from ...judge.builtin import builtin_of
from ...judge.evalfiles import eval_files
from ...records import Question
from ...run.history import OWN_FOLDER
from ...store.queue import outbox
from ...store.runs import RunLog
from ...text import clip, render
from ...workspace.files import is_under
from ...workspace.git.commits import merge_base
from ...workspace.git.repository import GitError, nul_split
from ...workspace.project import Project
from .queued import QueuedRun

MOST_FILES, LONGEST_FILE, MOST_COMMENTS, MOST_ROUNDS = 4, 6000, 6, 12
WORD = re.compile(r"[\w./-]*\w")
# A word in backticks, before a bracket, in snake_case or in camelCase.
IDENTIFIER = re.compile(r"(?<=`)\w{3,}|\b\w{3,}(?=\()|\b\w+_\w+|\b[a-zA-Z][a-z]+[A-Z]\w*")


@dataclass(frozen=True)
class QuestionFacts:
    run: QueuedRun
    question: Question
    subject: RunLog  # of the run that the question is about

    def prompt(self) -> str:
        mirror, request = self.run.served.mirror, self.subject.request()
        plan = self.subject.plan()  # after an amendment, only this has a build's task
        excluded = [f":(exclude,literal){path}" for path in self._hidden]
        patch = mirror.raw("diff-tree", "-r", "-p", self._base, self._head, "--", ".", *excluded)
        rounds = [*self.subject.earlier_rounds(MOST_ROUNDS), *self.subject.rounds()]
        return render(
            "steer/answer_request.md",
            question=self.question,
            task=request.spec or (plan.agent.task.description if plan else ""),
            result=self.subject.result(),
            scorecard=self._scorecard(),
            rounds=rounds[-MOST_ROUNDS:],
            patch=patch.decode(errors="replace"),
            files=self._files(),
            earlier=self._earlier_comments()[-MOST_COMMENTS:],
        )

    @cached_property
    def _head(self) -> str:
        """The pull request's commit when the question was asked, or else what the run measured."""
        served, steer, result = self.run.served, self.run.request.steer, self.subject.result()
        if steer.pull and not served.mirror.resolve(steer.head):
            served.fetch(f"refs/pull/{steer.pull}/head")
        served.mirror.unbundle(self.subject.bundles())
        known = filter(None, [steer.head, result.head if result else ""])
        return next(filter(None, map(served.mirror.resolve, known)), served.base)

    @cached_property
    def _base(self) -> str:
        served, plan = self.run.served, self.subject.plan()
        fork = merge_base(served.mirror, self._head, served.base)
        is_merged = fork in ("", self._head)
        return fork if not is_merged else plan.base if plan else self._head

    @cached_property
    def _hidden(self) -> list[str]:
        """The holdouts of all of the repository's agents, and Tenet's own folder."""
        mirror, hidden = self.run.served.mirror, {OWN_FOLDER}
        for agent, commit in self._agents():
            project = Project.of(mirror, mirror.entries(commit), agent.workspace.workdir)
            builtin = builtin_of(agent, project)
            hidden.update(eval_files(builtin.agent if builtin else agent, project, builtin).hidden)
        return sorted(hidden)

    def _agents(self) -> Iterator[tuple[Agent, str]]:
        served = self.run.served
        if self._head and (plan := self.subject.plan()):  # `_head` unbundles the plan's commits
            yield plan.agent, plan.eval_commit
        files = served.agent_files(served.base)
        for name in files.names:
            with suppress(ConfigError):  # a file that can't be read has no holdout in use
                if (agent := files.load(name).agent).eval.holdout or agent.builds:
                    yield agent, served.base

    def _files(self) -> dict[str, str]:
        """The files that the question names or whose code it names, then those that changed."""
        mirror, words = self.run.served.mirror, set(WORD.findall(self.question.text))
        entries = mirror.entries(self._head)
        named = [path for path in entries if {path, path.rpartition("/")[2]} & words]
        changed = [entry.path for entry in mirror.changes(self._base, self._head)]
        wanted = dict.fromkeys([*named, *self._holding_identifiers(), *changed])
        paths = [p for p in wanted if p in entries and not is_under(p, *self._hidden)]
        texts = {p: mirror.read(entries[p]).decode(errors="replace") for p in paths[:MOST_FILES]}
        hide = self.run.log.hide  # before a cut can leave half of a secret
        return {path: clip(hide(text), LONGEST_FILE) for path, text in texts.items()}

    def _holding_identifiers(self) -> list[str]:
        patterns = [f"-e{name}" for name in IDENTIFIER.findall(self.question.text)[:10]]
        with suppress(GitError):  # which is also how git says that nothing matches
            if patterns:
                found = self.run.served.mirror.git("grep", "-lzFwI", *patterns, self._head)
                return [each.partition(":")[2] for each in nul_split(found)][: MOST_FILES // 2]
        return []

    def _scorecard(self) -> str:
        """As the maintainers see it, with the rounds numbered through all runs."""
        row = self.run.served.query(outbox.find, f"comment:{self.run.request.steer.pull}:scorecard")
        return row.payload["body"] if row else ""

    def _earlier_comments(self) -> list[str]:
        repo, reply_to = self.run.served.repo, self.run.reply_to()
        number, thread = reply_to.issue or 0, reply_to.thread
        found = issues.thread(repo, number, thread) if thread else issues.comments(repo, number)
        return issues.trusted_texts(repo, found[-2 * MOST_COMMENTS :])
