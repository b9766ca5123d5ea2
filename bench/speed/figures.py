"""What every row is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Trial:
    folder: Path  # empty, and removed afterwards
    seed: int
    scale: int  # 1 for the usual size, or 10


@dataclass(frozen=True)
class Figure:
    """A target bounds the ratio to the baseline, or the value itself where there is none."""

    name: str
    value: float
    unit: str
    baseline: float | None = None
    against: str = ""
    most: float | None = None
    least: float | None = None

    def __str__(self) -> str:
        text = f"{self.name:<56}{self.value:>9.1f} {self.unit:<3}"
        judged, unit = self.value, f" {self.unit}"
        if self.baseline:
            judged, unit = self.value / self.baseline, "x"
            text += f" {judged:5.2f}x {self.against}, {self.baseline:.1f} {self.unit}"
        if self.most is not None:
            text += f"  [at most {self.most:g}{unit}: {_verdict(judged <= self.most)}]"
        if self.least is not None:
            text += f"  [at least {self.least:g}{unit}: {_verdict(judged >= self.least)}]"
        return text


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"
