"""Running an eval. A deterministic eval's scores are cached by tree; a noisy one's are not."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from ..records import Reading
from ..store.memos import Memos
from ..text import number
from ..workspace.files import digest, paths_under
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .evalfiles import EvalFiles
from .evals import Eval
from .new_tests import SelectedTests
from .noise import sampling
from .noise.decision import exact_effect
from .noise.models import Comparison, Effect, Noise, Rule
from .output import units

VERDICT_BUDGETS = 4  # the runs for one verdict may take this many times `time_budget_seconds`
BASE_BUDGETS = 12  # and a steady built-in's first run, which may trace a whole test suite
MOST_RUNS = 80
SLOW_SECONDS = 8  # a quicker suite runs whole and is repeated more, which tells of more faults
SAVED_RUN_SECONDS = 12 * 3600  # tests may depend on the date, so each night measures its own base
ESTIMATE_PAIRS = 3
READER = 3  # raise it when the parsing of eval output changes, to invalidate cached readings
ReadingCheck = Callable[[Reading], None]


def _accept(reading: Reading) -> None:
    """The default ReadingCheck, which refuses nothing."""


def limit_after(base_seconds: float, budget: float) -> float:
    """The time limit for a command that took this long on the base."""
    return max(budget, 3 * base_seconds + 10)


def memo_key(workspace: Workspace, view: View, *facts: object, guard: bool = False) -> str:
    """A hash of all that a result on this tree depends on."""
    installs = workspace.installs_for_guards(view) if guard else workspace.installs(view)
    agent, layers = workspace.agent, [layer.name for layer in installs]
    setting = [agent.workspace.model_dump(), workspace.sandbox.toolchain.fingerprint, layers]
    return digest(view.tree, setting, *facts)


@dataclass
class EvalRunner:
    workspace: Workspace
    files: EvalFiles
    eval: Eval
    memos: Memos
    hidden: bool = False  # whether this is the holdout, which needs its files in the tree
    seconds: float = 0
    _latest: dict[str, Reading] = field(default_factory=dict, init=False)
    _extended: dict[str, Reading] = field(default_factory=dict, init=False)  # never cached
    # A run that an earlier command saved, and what was added to it. It may be out of date, so these
    # count as this run's only once a whole run has repeated one of them.
    _from_saved: dict[str, Reading] = field(default_factory=dict, init=False)
    _compared: dict[str, list[Reading]] = field(default_factory=dict, init=False)
    _score_varies: bool = field(default=False, init=False)

    @cached_property
    def noise(self) -> Noise:
        return Noise.model_validate(self.memos.get(self._noise_key) or {})

    def rule(self, score: float, budgets: int = VERDICT_BUDGETS) -> Rule:
        agent = self.workspace.agent
        runs = int(budgets * agent.agent.time_budget_seconds / max(self.seconds, 0.001))
        min_gain = 0 if self.hidden else agent.min_gain_from(score)
        return Rule(agent.sign, min_gain, agent.eval.timing, min(runs, MOST_RUNS), self.eval.steady)

    @property
    def limit(self) -> float:
        """The time limit for one run. The first run is the base's, and `seconds` is its time."""
        budget = self.workspace.agent.agent.time_budget_seconds
        if not self.eval.steady:
            return budget
        return limit_after(self.seconds, budget) if self.seconds else BASE_BUDGETS * budget

    def run(self, view: View, alone: bool = False) -> tuple[Reading, float]:
        """One run that is not recorded: what it printed, and its seconds."""
        return self.eval.run(self.workspace, view, self.files, alone, self.limit)

    def reading(self, commit: str) -> Reading:
        """The latest reading of this commit, else a cached one, else a new one."""
        view = self._view(commit)
        known = self._of_this_run(view) or self._from_saved.get(view.tree)
        return known or self._remembered(view) or self.read(view)

    def read(self, view: View) -> Reading:
        may_time = (self._score_varies or self.noise.noisy) and not self.eval.steady
        alone = self.workspace.agent.eval.timing or may_time
        return self._record(view, *self.run(view, alone))

    def _record(self, view: View, printed: Reading, seconds: float) -> Reading:
        reading = self._in_base_unit(printed, view)
        self._score_varies |= self._latest.get(view.tree, reading).score != reading.score
        self._latest[view.tree], self.seconds = reading, self.seconds or seconds
        self.memos.put(self._key(view), {"reading": printed.model_dump(), "seconds": seconds})
        if predicted := self._from_saved.get(view.tree):
            self._extended |= self._from_saved if predicted.score == reading.score else {}
            self._from_saved.clear()
        if self.eval.extendable and not self.noise.noisy:
            self._save_run(view, reading)
        return reading

    def baseline(self, commit: str) -> float:
        view = self._view(commit)
        cached = self._remembered(view)
        unused = [] if cached else self._first_scores(view)  # a first run tells how long one takes
        if (
            unused
            and self.eval.single_run
            and self.seconds >= SLOW_SECONDS
            and not self.noise.noisy
        ):
            return unused[0]  # `verify` finds any noise before delivery
        found = sampling.calibrate(
            lambda: unused.pop() if unused else self.read(view).score,
            self.rule(0),
            self.noise,
            cached.score if cached else None,
        )
        self._learn(found.noise)
        return found.score

    def _first_scores(self, view: View) -> list[float]:
        """A new steady eval runs twice at once, and twice more if the scores differ."""
        if not self.eval.steady or self.eval.single_run or self.noise != Noise():
            return [self.read(view).score]
        runs = self.workspace.side_by_side(pair := [partial(self.run, view)] * 2)
        if runs[0][0].score != runs[1][0].score:
            runs += self.workspace.side_by_side(pair)
        return [self._record(view, *run).score for run in runs]

    def compare(
        self, old: str, new: str, known: float, check: ReadingCheck = _accept
    ) -> Comparison:
        """`check` sees each reading of the candidate, and raises to refuse it."""
        if cached := self._remembered(self._view(new)):
            check(cached)
        found = sampling.compare(
            self._measure(old),
            self._measure(new, check),
            known,
            self.rule(known),
            self.noise,
            random.SystemRandom(),
            cached.score if cached else None,
        )
        self._learn(found.noise)
        return found

    def compare_once(self, old: str, new: str, known: float, check: ReadingCheck) -> Comparison:
        """As `compare`, but where a single run will do, `verify` repeats it later."""
        if self.eval.single_run and not self.noise.noisy:
            check(reading := self.reading(new))
            found, before = self._exactly(known, reading.score), self._view(old)
            if found.outcome is not Effect.BETTER:
                return found
            # A cached score may date from before something else changed.
            if (self._of_this_run(before) or self.read(before)).score == known:
                return found
        return self.compare(old, new, known, check)

    def extend(
        self, old: str, new: str, tests: SelectedTests, check: ReadingCheck
    ) -> Comparison | None:
        """The gain from adding only the new tests to one run of `old`, whose noise thus cancels.

        None without a gain, since a runner may have left out a test that counts.
        """
        before, after = self._view(old), self._view(new)
        known = self._of_this_run(before) or self._saved_run(before) or self.read(before)
        shorter = self.eval.extending(before, tests)
        reading, _ = shorter.run(self.workspace, after, self.files, False, self.limit)
        check(reading)
        if (found := self._exactly(known.score, reading.score)).outcome is not Effect.BETTER:
            return None
        readings = self._from_saved if before.tree in self._from_saved else self._extended
        readings[after.tree] = reading
        return found

    def verify(self, base: str, head: str, expected: float, check: ReadingCheck) -> Comparison:
        """As `confirm`. One run is enough if it gives the `expected` score, well beyond noise."""
        view = self._view(base)
        after = (measure := self._measure(head, check))()
        before = (self._of_this_run(view) or self.read(view)).score
        if not self.noise.explains(expected, after):  # perhaps noise that was not seen so far
            steps = [abs(measure() - after), abs(self.read(view).score - before)]
            if any(steps):
                self._learn(self.noise.after_steps(steps, self.rule(before)))
        found, agrees = self._exactly(before, after), self.noise.explains(expected, after)
        if agrees and abs(after - before) > 2 * self.noise.margin:
            return found
        if not (agrees or self.noise.noisy):  # both scores repeated, so more runs would not help
            return replace(found, outcome=Effect.UNDECIDED)
        return self.confirm(base, head, before, check)

    def _exactly(self, before: float, after: float) -> Comparison:
        effect = exact_effect(before, after, self.rule(before))
        return Comparison(effect, before, after, None, (before,), (after,), self.noise)

    def estimate(self, old: str, new: str, check: ReadingCheck) -> tuple[float, float]:
        """The median scores of a few runs of a noisy eval, as a hint for the coder."""
        sides = self._measure(old), self._measure(new, check)
        pairs = [[measure() for measure in sides] for _ in range(ESTIMATE_PAIRS)]
        before, after = map(statistics.median, zip(*pairs, strict=True))
        return before, after

    def confirm(
        self, base: str, head: str, known: float, check: ReadingCheck = _accept
    ) -> Comparison:
        rule = self.rule(known, 2 * VERDICT_BUDGETS)
        found = sampling.confirm(
            self._measure(base), self._measure(head, check), rule, self.noise, random.SystemRandom()
        )
        self._learn(found.noise)
        return found

    def compared_readings(self, commit: str) -> list[Reading]:
        """The fresh runs of a commit in its latest comparison, in their order."""
        return self._compared.get(commit, [])

    def _measure(self, commit: str, check: ReadingCheck = _accept) -> sampling.Measure:
        readings = self._compared[commit] = []

        def measure() -> float:
            check(reading := self.read(self._view(commit)))
            readings.append(reading)
            return reading.score

        return measure

    def _of_this_run(self, view: View) -> Reading | None:
        return self._latest.get(view.tree) or self._extended.get(view.tree)

    def _save_run(self, view: View, reading: Reading) -> None:
        written = Path(tempfile.mkdtemp(dir=self.workspace.folder))
        self.eval.save_run(view.tree, written)
        (folder := self._run_folder(view, reading)).parent.mkdir(exist_ok=True)
        with suppress(OSError):  # an equal run is saved already
            written.rename(folder)
        folder.touch()

    def _saved_run(self, view: View) -> Reading | None:
        if view.tree not in self._from_saved and (reading := self._remembered(view)):
            with suppress(OSError, ValueError):  # swept away, or saved by another release
                folder = self._run_folder(view, reading)
                if time.time() - folder.stat().st_mtime < SAVED_RUN_SECONDS:
                    self.eval.load_run(view.tree, folder)
                    self._from_saved[view.tree] = reading
        return self._from_saved.get(view.tree)

    def _run_folder(self, view: View, reading: Reading) -> Path:
        return self.workspace.mirror.folder / "evals" / digest(self._key(view), reading.score)

    def _remembered(self, view: View) -> Reading | None:
        steady = not (self.noise.noisy or self.workspace.agent.eval.timing)
        if not (memo := steady and self.memos.get(self._key(view))):
            return None
        self.seconds = self.seconds or memo["seconds"]
        return self._in_base_unit(Reading.model_validate(memo["reading"]), view)

    def _in_base_unit(self, reading: Reading, view: View) -> Reading:
        """The unit that the base first printed is kept for as long as the eval stays the same."""
        if not units.is_convertible(reading.unit):
            return reading
        key = digest("unit", self._noise_key, units.dimension(reading.unit))
        if not self.memos.durable.get(key):
            if view.tree == self._view(self.workspace.base).tree:
                self.memos.durable.put(key, {"unit": reading.unit})
            else:
                self.reading(self.workspace.base)
        unit = (self.memos.durable.get(key) or {}).get("unit", reading.unit)
        score = units.convert(reading.score, reading.unit, unit)
        if unit != reading.unit:  # the coder sees the output beside the scores
            same = f"{number(reading.score)} {reading.unit} is {number(score)} {unit}"
            reading = reading.replace(output=f"{reading.output}\n(Scores are in {unit}: {same}.)")
        return reading.replace(score=score, unit=unit)

    def _learn(self, noise: Noise) -> None:
        if noise != self.noise:
            self.memos.put(self._noise_key, noise.model_dump(mode="json"))
            self.noise = noise

    def _view(self, commit: str) -> View:
        return self.workspace.view(commit, self.hidden)

    def _key(self, view: View) -> str:
        return memo_key(self.workspace, view, self._identity)

    @cached_property
    def _identity(self) -> str:
        agent = self.workspace.agent
        # A built-in's own code is part of the eval, and changes with an upgrade.
        code = [p for folder in self.eval.mounts.values() for p in sorted(folder.rglob("*"))]
        texts = [p.read_text(errors="replace") for p in code if p.is_file() and p.suffix != ".pyc"]
        facts = [READER, agent.agent.metric, agent.builds, self.files.data, agent.eval.options]
        return digest(self.eval.command, facts, texts)

    @cached_property
    def _noise_key(self) -> str:
        """The cache key for the eval's noise. It depends on the eval's files, not on the tree."""
        files = self._view(self.workspace.base).files
        own = (*self.files.own, *self.files.hidden)
        blobs = sorted(files[path].blob for path in paths_under(files, *own))
        return digest("noise", self.workspace.agent.name, self._identity, blobs)
