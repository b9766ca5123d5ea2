"""Asking Claude: the client, its prices and the tool loop."""
