"""The judge: decides whether a commit is kept or reverted. Start at judge.py."""
