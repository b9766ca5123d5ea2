"""`tenet`, with longer waits for the model, since replies written by hand take minutes.

No setting covers these waits. The time limits of the project's own commands stay as they are.
"""

from unittest.mock import patch

from tenet.app.cli import main

from tenet.model import stream
from tenet.model.client import Model

SLOWDOWN = 24
usual_deadline = Model.deadline_in


def later_deadline(model: Model, seconds: float) -> float:
    return usual_deadline(model, seconds * SLOWDOWN)


if __name__ == "__main__":
    with (
        patch.object(Model, "deadline_in", later_deadline),
        patch.object(stream, "IDLE_SECONDS", stream.IDLE_SECONDS * SLOWDOWN),
    ):
        main()
