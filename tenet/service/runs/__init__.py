"""A queued run: planned, followed, stopped and published. `runner` has the steps in order."""
