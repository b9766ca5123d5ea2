"""Catching up with what happened on GitHub while no webhook arrived."""
