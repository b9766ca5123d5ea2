"""The part that runs in the sandbox. Python 3.8, standard library only."""
