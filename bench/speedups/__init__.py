"""Real speed commits, commits with no effect, and cheats, through the built-in `speed`."""
