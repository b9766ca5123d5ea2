"""The kinds of run: improve a score, build until checks pass, or revise a pull request."""
