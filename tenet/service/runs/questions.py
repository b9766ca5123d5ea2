"""A writer's comment that a small model reads: to answer it, or to start the work that it asks for.

It is a run of its own, so that the ledger caps it and a crash resumes it. It changes no branch.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

from ...config.load import repository_table
from ...config.models import CoderTable, Direction
from ...errors import TenetError
from ...github.markdown import GAP, render
from ...github.writes.base import Write
from ...model.client import Model
from ...records import Question, Record, Request, Result, StopReason
from ...run.checkpoints import Checkpoints
from ...stop import Stop
from ...store import runs
from ...store.ledger import Ledger, OverBudget
from ...store.queue import outbox
from ...store.runs import RunLog
from ...store.tables import RunRow, TicketRow
from ...text import render as render_prompt
from ..starting import start_run
from .question_facts import QuestionFacts
from .queued import QueuedRun

MOST_USD = 0.05
# Other bots take a line that starts with a slash for a command.
COMMAND = re.compile(r"(?m)^( *)/")
T = TypeVar("T", bound=Record)


class Intent(Record):
    intent: Literal["work", "question", "neither"]


class QuestionAnswer(Record):
    answer: str


@dataclass
class Responder:
    run: QueuedRun
    question: Question
    stop: Stop

    def respond(self) -> None:
        question = self.question
        if question.resumes and not self._still_waits():
            self._close("The build no longer waits for an answer.")
            return
        intent = "question" if question.is_command else self._intent()
        if intent == "work" and question.work:
            self._close("The comment started a run.", work=question.work)
        elif intent == "work":
            self._close("The comment asks for a change.", render("cannot_revise.md"))
        elif intent == "question" and question.addressed:
            self._close("The question is answered.", self._answer())
        else:
            self._close("The comment asks nothing of Tenet.")

    def _still_waits(self) -> bool:
        """An earlier comment, or a command, may have resumed the build meanwhile."""
        assert self.question.work, "a question that resumes a build holds that build"
        newest = self.run.served.query(runs.newest_run, self.question.work.agent)
        return bool(self._asked and newest and newest.id == self.question.run_id)

    def _intent(self) -> str:
        prompt = render_prompt("steer/intent_request.md", question=self.question, asked=self._asked)
        system = render_prompt("steer/intent.md", resumes=self.question.resumes)
        return self._ask(system, prompt, Intent).intent

    def _answer(self) -> str:
        facts = QuestionFacts(self.run, self.question, self._subject)
        said = self._ask(render_prompt("steer/answer.md"), facts.prompt(), QuestionAnswer).answer
        said = self.run.log.hide(said)  # before it is cut or escaped
        body = render("answer.md", answer=said, cost=self._ledger.spent())
        return COMMAND.sub(rf"\1{GAP}/", body)

    def _ask(self, system: str, prompt: str, schema: type[T]) -> T:
        """The reply is saved, so that the model is not paid again after a crash."""
        saved = Checkpoints(self.run.log)
        if (reply := saved.get(schema)) is None:
            try:
                with self.stop.allowed():
                    reply = self._model.parse(system, self.run.log.hide(prompt), schema)
            except OverBudget as over:
                raise TenetError(str(over)) from None
            if reply is None:
                raise TenetError("The model gave no usable reply.")
            saved.put(reply)
        return reply

    def _close(self, message: str, body: str = "", work: Request | None = None) -> None:
        """One transaction ends the run, so that nothing is posted or started twice."""
        run, reply_to = self.run, self.run.reply_to()
        writes: list[Write] = reply_to.progress(body) if body else []
        result = Result(
            agent=run.request.agent,
            metric="",
            direction=Direction.MAXIMIZE,
            stop_reason=StopReason.ROUNDS,
            message=message,
            base=run.request.steer.head,
            head=run.request.steer.head,
            cost_usd=self._ledger.spent(),
        )
        with run.log.lease.write() as session:
            if work:
                target = reply_to.replace(agent=work.agent, thread=None, aside=False, page="")
                start_run(session, run.served.id, work, target)
            runs.finish(session, session.get_one(RunRow, run.log.run_id), result)
            outbox.put(session, run.served.id, writes)
            session.get_one(TicketRow, run.log.run_id).close()

    @property
    def _asked(self) -> tuple[str, ...]:
        result = self._subject.result()
        return result.questions if result else ()

    @cached_property
    def _subject(self) -> RunLog:
        return RunLog(self.run.log.lease, self.question.run_id)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.run.log.lease, self.run.log.run_id, MOST_USD)

    @cached_property
    def _model(self) -> Model:
        served = self.run.served
        if plan := self._subject.plan():
            coder = plan.agent.coder
        else:
            coder = repository_table(served.agent_files(served.base).defaults, "coder", CoderTable)
        settings = served.service.host_for(served.row).settings
        return Model(settings, self._ledger, coder.review_model)
