"""The error by which any part of the judge reverts a change."""

from ..errors import TenetError


class Refusal(TenetError):
    """A tree can't be kept. The message is the verdict's reason; `output` is for the coder."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output
