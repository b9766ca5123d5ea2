"""Whether another setup mends what failed, found out without running a slow suite whole."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ...judge.guards import Guard, GuardBroken
from ...judge.new_tests import SelectedTests
from ...judge.regression import GuardRun
from ...languages.results import Status


@dataclass(frozen=True)
class Failures:
    """What did not work with one setup."""

    commands: tuple[str, ...]  # test commands that were left out
    runs: dict[str, GuardRun]  # of the others
    statuses: tuple[Status, ...]  # of the tests in those runs that might pass with another setup

    def any_mended(self, guard: Guard) -> bool:
        """`guard` has the other setup. Also True where only a whole run can tell."""
        return any(_works(replace(guard, command=command)) for command in self.commands) or any(
            self._passes_more(replace(guard, command=command), run)
            for command, run in self.runs.items()
        )

    def _passes_more(self, guard: Guard, earlier: GuardRun) -> bool:
        if not (tests := earlier.named(*self.statuses)):
            return False
        selected = SelectedTests({earlier.files.get(test, ""): [] for test in tests})
        if "" in selected.files or not selected.fits:
            return True
        run = guard.run(guard.base_view, guard.base_view, env=selected.env)
        return not set(run.passed) <= set(earlier.passed)


def _works(guard: Guard) -> bool:
    with suppress(GuardBroken):
        return not guard.on_base().no_test_passes
    return False
